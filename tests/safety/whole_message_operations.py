"""Everything that visits a whole message, for tests that try each on one hard case."""

import copy
import io
import pickle

ENCODING_OPERATIONS = {
    "encode_to_vec": bytes,
    "canonical": lambda message: message.encode_to_vec(canonical=True),
    "encoded_len": lambda message: message.encoded_len(),
    "encode": lambda message: message.encode(io.BytesIO()),
    "encode_length_delimited": lambda message: message.encode_length_delimited(bytearray()),
    "==": lambda message: message == copy.copy(message),
    "clone": lambda message: message.clone(),
    "deepcopy": copy.deepcopy,
    "pickle": pickle.dumps,
    "merge": lambda message: type(message)().merge(message),
    "to_json": lambda message: message.to_json(),
    "to_dict": lambda message: message.to_dict(),
    "to_text": lambda message: message.to_text(),
}
