fn main() {
    // Tells the extension whether it is built for free-threaded Python.
    #[cfg(feature = "extension-module")]
    pyo3_build_config::use_pyo3_cfgs();
    println!("cargo::rerun-if-changed=build.rs");
}
