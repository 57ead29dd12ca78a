"""Updates the committed schema from the descriptors in a jaxlib wheel."""
