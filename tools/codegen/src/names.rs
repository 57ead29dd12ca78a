//! How proto names are spelt in Rust and Python.

use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::model::WELL_KNOWN;

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue do dyn else \
    enum false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return static struct trait true try type typeof unsafe unsized use virtual where while yield";

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

const MESSAGE_METHODS: &str = "clear clone clone_from decode decode_length_delimited default \
    discard_unknown_fields encode encode_length_delimited encode_length_delimited_to_vec \
    encode_to_vec encoded_len from_dict from_json from_text full_name list_fields merge \
    merge_length_delimited self to_dict to_json to_text unknown_fields which_oneof";

fn listed(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

/// A Rust field or module, as prost-build spells it.
pub fn rust_snake(name: &str) -> String {
    match name.to_snake_case() {
        name if listed(RUST_KEYWORDS, &name) => format!("r#{name}"),
        name if listed("crate extern self super", &name) => format!("{name}_"),
        name => name,
    }
}

/// The modules and the name of a type, from `messages`.
pub fn rust_path(full_name: &str) -> (Vec<String>, String) {
    let (scope, name) = full_name.rsplit_once('.').unwrap_or(("", full_name));
    (scope.split('.').map(rust_snake).collect(), name.to_upper_camel_case())
}

pub fn rust_type(full_name: &str) -> String {
    let (modules, name) = rust_path(full_name);
    format!("{}::{name}", modules.join("::"))
}

pub fn python_module(package: &str) -> String {
    match package {
        "xla" => "xla_prost".to_owned(),
        WELL_KNOWN => "xla_prost.well_known".to_owned(),
        _ => format!("xla_prost.{}", package.strip_prefix("xla.").unwrap_or(package)),
    }
}

/// A field's attribute: its proto name, unless Python or `Message` has taken that.
pub fn python_attribute(name: &str) -> String {
    let taken = listed(PYTHON_KEYWORDS, name) || listed(MESSAGE_METHODS, name);
    if taken { format!("{name}_") } else { name.to_owned() }
}

/// An enum value's Python member, then prost's spelling where that can be an alias.
pub fn python_members(enumeration: &str, value: &str) -> Vec<String> {
    let prefix = enumeration.to_upper_camel_case();
    let starts_word = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_alphabetic());
    let member = value
        .match_indices('_')
        .find(|(at, _)| value[..*at].replace('_', "").eq_ignore_ascii_case(&prefix))
        .map(|(at, _)| &value[at + 1..])
        .filter(|rest| starts_word(rest) && !listed(PYTHON_KEYWORDS, rest))
        .unwrap_or(value);
    let camel = value.to_upper_camel_case();
    let variant = camel
        .strip_prefix(&prefix)
        .filter(|rest| rest.starts_with(char::is_uppercase))
        .unwrap_or(&camel);

    let mut members = vec![python_attribute(member)];
    if variant != member && !listed(PYTHON_KEYWORDS, variant) {
        members.push(variant.to_owned());
    }
    members
}
