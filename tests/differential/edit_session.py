"""Random edits, made side by side to our messages and to plain Python models of them."""

import array
import copy
import pickle

from google.protobuf.descriptor import FieldDescriptor as Field
from plain_model import Model, build, canonical_bytes, convert, to_google, unset_value, value_field
from random_values import random_key, random_scalar, random_unknown_record, random_value
from unusual_encoder import UnusualEncoder
from wire_records import delimited

from xla_prost import message_type

ARRAY_CODES = {Field.TYPE_INT64: "q", Field.TYPE_ENUM: "i", Field.TYPE_DOUBLE: "d"}
BALLAST = delimited(2**29 - 1, bytes(128 * 1024))
MOST_MESSAGES = 60  # Merges and sharing multiply a message's size, so growth stops here.


class EditSession:
    """Holds references as a program would. Only reads make a message build its Python objects."""

    def __init__(self, rng, descriptor):
        self.rng = rng
        self.log = []
        self.messages = {}  # Model -> our message
        self.containers = []  # (owner's model, field, model's list or dict, ours)
        self.fields = {}
        self.hold_new(descriptor)

    def step(self):
        model = self.rng.choice(list(self.messages))
        edits = [self.read, self.read, self.read, self.assign, self.assign, self.edit_container]
        edits += [self.edit_container, self.merge, self.duplicate, self.rare_edit]
        self.rng.choice(edits)(model, self.messages[model])

    def note(self, model, action):
        self.log.append(f"{model.descriptor.name} #{list(self.messages).index(model)}: {action}")

    def fields_of(self, descriptor):
        """A few fields a type, with its oneofs whole, so that edits meet each other."""
        if descriptor not in self.fields:
            fields = list(descriptor.fields)
            rich = [field for field in fields if field.message_type or field.is_repeated]
            chosen = self.rng.sample(fields, min(2, len(fields)))
            chosen += self.rng.sample(rich, min(3, len(rich)))
            groups = [field.containing_oneof for field in chosen if field.containing_oneof]
            self.fields[descriptor] = chosen + [each for group in groups for each in group.fields]
        return self.fields[descriptor]

    def new_model(self, descriptor, depth=2):
        model = Model(descriptor)
        for field in self.fields_of(descriptor):
            if self.rng.random() < 0.6 and (depth or not value_field(field).message_type):
                value = random_value(self.rng, field, lambda kind: self.new_model(kind, depth - 1))
                model.set(field, value)
        if self.rng.random() < 0.2:
            model.unknown = random_unknown_record(self.rng, descriptor)
        return model

    def hold_new(self, descriptor, depth=2):
        model = self.new_model(descriptor, depth)
        message = build(model)
        if self.rng.random() < 0.2 and not any(each.unknown for each in model.descendants()):
            # The parts of a large input are made and kept in ways of their own.
            message = type(message).decode(self.encode_loosely(model) + BALLAST)
            message.discard_unknown_fields()
        elif self.rng.random() < 0.7:
            message = type(message).decode(self.encode_loosely(model))
        self.messages[model] = message
        return model

    def encode_loosely(self, model):
        """An encoding with the model's meaning, often not the usual one."""
        if any(each.unknown for each in model.descendants()):
            return bytes(build(model))
        encoder = UnusualEncoder(self.rng)
        encoder.quirks = self.rng.choice([[], ["split", "unpack"], ["pad"], ["overflow"]])
        return encoder.encode(model)

    def held_of(self, descriptor):
        return [each for each in self.messages if each.descriptor is descriptor]

    def child_for(self, owner, descriptor):
        """A held message that would make no cycle under `owner`, or a new one."""
        fits = [each for each in self.held_of(descriptor) if owner not in set(each.descendants())]
        if fits and self.has_room() and self.rng.random() < 0.6:
            return self.rng.choice(fits)
        return self.hold_new(descriptor, depth=0)

    def has_room(self):
        return all(len(list(each.descendants())) < MOST_MESSAGES for each in self.messages)

    def ours(self, value):
        return convert(value, self.messages.__getitem__)

    def hold(self, expected, found):
        if isinstance(expected, Model):
            assert self.messages.setdefault(expected, found) is found

    def read(self, model, message):
        if not model.descriptor.fields:
            return
        field = self.rng.choice(self.fields_of(model.descriptor))
        self.note(model, f"read {field.name}")
        expected, found = model.values[field.name], getattr(message, field.name)
        assert (found is None) == (expected is None)
        self.hold(expected, found)
        if field.is_repeated:
            assert len(found) == len(expected)
            assert all(held is found for _, _, plain, held in self.containers if plain is expected)
            self.containers.append((model, field, expected, found))
            keys = list(expected) if isinstance(expected, dict) else range(len(expected))
            for key in self.rng.sample(keys, min(2, len(keys))):
                self.hold(expected[key], found[key])

    def assign(self, model, message):
        if not model.descriptor.fields:
            return
        field = self.rng.choice(self.fields_of(model.descriptor))
        value = unset_value(field)
        if self.rng.random() < 0.8:
            value = random_value(self.rng, field, lambda kind: self.child_for(model, kind))
        self.note(model, f"{field.name} = {self.ours(value)!r}")
        assigned = self.ours(value)
        if field.is_repeated and field.type in ARRAY_CODES and self.rng.random() < 0.5:
            assigned = array.array(ARRAY_CODES[field.type], assigned)
        setattr(message, field.name, assigned)
        model.set(field, value)

    def edit_container(self, *_):
        if not self.containers:
            return
        owner, field, plain, held = self.rng.choice(self.containers)
        item_field = value_field(field)
        if item_field.message_type is None:
            item = random_scalar(self.rng, item_field)
        else:
            item = self.child_for(owner, item_field.message_type)
        if item_field.enum_type is not None:
            # A list keeps what is put into it, so put in what a read would give.
            (item,) = getattr(type(self.messages[owner])(**{field.name: [item]}), field.name)
        if isinstance(plain, dict):
            key = self.rng.choice([*plain, random_key(self.rng, field)])
            calls = [("__setitem__", key, item), ("pop", key, None)] * 3 + [("clear",)]
        else:
            calls = [("append", item), ("insert", 0, item), ("reverse",), ("clear",)]
            if plain:
                index = self.rng.randrange(len(plain))
                calls += [("pop", index), ("__setitem__", index, item)] * 2
        method, *arguments = self.rng.choice(calls)
        self.note(owner, f"{field.name}.{method}{tuple(self.ours(arguments))!r}")
        self.hold(getattr(plain, method)(*arguments), getattr(held, method)(*self.ours(arguments)))

    def merge(self, model, message):
        if not self.has_room():
            return
        same_type = self.held_of(model.descriptor)
        source = self.rng.choice([model, self.rng.choice(same_type), None, None])
        if source is None:
            source = self.new_model(model.descriptor)
            data = self.encode_loosely(source)
            self.note(model, f"merge {data.hex()}")
            message.merge(data)
        else:
            self.note(model, f"merge #{list(self.messages).index(source)}")
            message.merge(self.messages[source])
        model.absorb(source.clone())

    def duplicate(self, model, message):
        name, duplicate = self.rng.choice(list(DUPLICATES.items()))
        self.note(model, name)
        copied = model.copy(lambda child: child) if name == "copy" else model.clone()
        self.messages[copied] = duplicate(message)

    def rare_edit(self, model, message):
        edit = self.rng.choice(["clear", "clone_from", "discard_unknown_fields", "drop"])
        self.note(model, edit)
        if edit == "clear":
            message.clear()
            model.clear()
        elif edit == "clone_from":
            source = self.new_model(model.descriptor)
            message.clone_from(build(source))
            model.clear()
            model.absorb(source)
        elif edit == "discard_unknown_fields":
            message.discard_unknown_fields()
            for each in model.descendants():
                each.unknown = b""
        elif len(self.messages) > 1:
            del self.messages[model]
            self.containers = [entry for entry in self.containers if entry[0] is not model]

    def check_encoding(self, model):
        """Compares mostly through encoding, which leaves unread fields unread."""
        message, expected = self.messages[model], canonical_bytes(to_google(model))
        self.note(model, "check")
        assert message.encode_to_vec(canonical=True) == expected
        encoded = bytes(message)
        assert message.encoded_len() == len(encoded)
        decoded = message_type(model.descriptor.full_name).decode(encoded)
        assert decoded.encode_to_vec(canonical=True) == expected
        assert decoded == message
        assert message.unknown_fields() == model.unknown
        other = self.rng.choice(self.held_of(model.descriptor))
        equal = canonical_bytes(to_google(other)) == expected
        assert (message == self.messages[other]) is equal
        if self.rng.random() < 0.2:
            names = [name for name, _ in message.list_fields()]
            assert names == [field.name for field, _ in model.set_fields()]
        for field, value in model.set_fields():
            if isinstance(value, dict):
                assert list(getattr(decoded, field.name)) == list(value)


DUPLICATES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "clone": lambda message: message.clone(),
    "pickle": lambda message: pickle.loads(pickle.dumps(message)),
}
