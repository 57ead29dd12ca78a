"""A message as plain Python values, with the behaviour that the manual promises."""

from wire_records import delimited

from google_protobuf import is_map, message_class, unknown_bytes
from xla_prost import message_type


class Model:
    """`values` holds what a read of each field gives; sub-messages are models too."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.clear()

    def clear(self):
        self.values = {field.name: unset_value(field) for field in self.descriptor.fields}
        self.unknown = b""

    def set(self, field, value):
        if value is not None and field.containing_oneof is not None:
            for sibling in field.containing_oneof.fields:
                self.values[sibling.name] = None
        self.values[field.name] = value

    def set_fields(self):
        """The `(field, value)` pairs that are written to the wire, by number."""
        pairs = [(field, self.values[field.name]) for field in self.descriptor.fields]
        found = [(field, value) for field, value in pairs if _is_set(field, value)]
        return sorted(found, key=lambda pair: pair[0].number)

    def children(self):
        for field, value in self.set_fields():
            if value_field(field).message_type is not None:
                yield from items_of(value)

    def descendants(self):
        """This model and everything under it, once for each place where it stands."""
        yield self
        for child in self.children():
            yield from child.descendants()

    def copy(self, copy_child):
        copied = Model(self.descriptor)
        copied.unknown = self.unknown
        for field, value in self.set_fields():
            copied.values[field.name] = convert(value, copy_child)
        return copied

    def clone(self):
        return self.copy(Model.clone)

    def absorb(self, source):
        """Merges `source`, which nothing else may refer to, in place."""
        for field, value in source.set_fields():
            held = self.values[field.name]
            if isinstance(value, dict):
                held.update(value)
            elif isinstance(value, list):
                held.extend(value)
            elif isinstance(held, Model):
                held.absorb(value)
            else:
                self.set(field, value)
        self.unknown += source.unknown


def unset_value(field):
    if field.is_repeated:
        return {} if is_map(field) else []
    return None if field.has_presence else field.default_value


def _is_set(field, value):
    if field.has_presence:
        return value is not None
    return bool(value) or (isinstance(value, float) and value.hex().startswith("-"))


def value_field(field):
    """The field that describes each item of `field`: itself, unless it is a map."""
    return field.message_type.fields_by_name["value"] if is_map(field) else field


def items_of(value):
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def convert(value, convert_model):
    """A field's value in new containers, with `convert_model` applied to each model in it."""
    if isinstance(value, dict):
        return {key: convert(item, convert_model) for key, item in value.items()}
    if isinstance(value, list):
        return [convert(item, convert_model) for item in value]
    return convert_model(value) if isinstance(value, Model) else value


def build(model):
    """The model as one of our messages, made with constructors."""
    fields = {field.name: convert(value, build) for field, value in model.set_fields()}
    message = message_type(model.descriptor.full_name)(**fields)
    if model.unknown:
        message.merge(model.unknown)
    return message


def to_google(model):
    fields = {field.name: convert(value, to_google) for field, value in model.set_fields()}
    message = message_class(model.descriptor.full_name)(**fields)
    message.MergeFromString(model.unknown)
    return message


def canonical_bytes(theirs):
    """Google's encoding of each field by number, with map keys ascending, then the unknown."""
    parts = []
    for field, value in sorted(theirs.ListFields(), key=lambda pair: pair[0].number):
        if is_map(field):
            parts += [_canonical_entry(field, key, value[key]) for key in sorted(value)]
        elif field.message_type is not None:
            children = value if field.is_repeated else [value]
            parts += [delimited(field.number, canonical_bytes(child)) for child in children]
        else:
            parts.append(type(theirs)(**{field.name: value}).SerializeToString())
    return b"".join(parts) + unknown_bytes(theirs)


def _canonical_entry(field, key, value):
    owner = message_class(field.containing_type.full_name)
    if value_field(field).message_type is None:
        return owner(**{field.name: {key: value}}).SerializeToString()
    empty = owner(**{field.name: {key: type(value)()}}).SerializeToString()
    header = len(delimited(field.number, b""))
    key_record = empty[header:].removesuffix(delimited(2, b""))
    return delimited(field.number, key_record + delimited(2, canonical_bytes(value)))
