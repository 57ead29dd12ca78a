//! `src/messages.rs` and the prost structs under it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use prost_build::{Config, Module};
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorProto};

use crate::model::Schema;
use crate::names::{rust_path, rust_snake, rust_type};
use crate::{Files, NOTICE};

const HEADER: &str = "\
//! XLA's messages as prost structs, with the module paths, names and types of `pjrt_sys::protos`.
//!
//! XLA adds fields and enum values, so end struct literals with `..Default::default()` and give
//! each `match` a `_` arm. These structs drop fields that the schema does not know: see
//! [`Lossless`](crate::Lossless).
#![allow(clippy::large_enum_variant, missing_docs)]
";

pub fn generate(schema: &Schema) -> Result<Files> {
    let descriptions = schema.placed_descriptions()?;
    let mut requests = Vec::new();
    for file in schema.pool.files() {
        let mut proto = file.file_descriptor_proto().clone();
        for place in proto.source_code_info.iter_mut().flat_map(|info| &mut info.location) {
            let text = descriptions.get(&(file.name().to_owned(), place.path.clone()));
            place.leading_comments = text.map(|text| (*text).to_owned());
            place.trailing_comments = None;
            place.leading_detached_comments.clear();
        }
        restore_first_names(schema, &mut proto);
        requests.push((Module::from_protobuf_package_name(file.package_name()), proto));
    }
    let mut config = Config::new();
    config.enable_type_names().type_name_domain(["."], "type.googleapis.com");

    let mut files = Files::new();
    let mut tree = ModuleTree::default();
    for (module, code) in config.generate(requests)? {
        let name = module.to_file_name_or("_");
        let parts: Vec<_> = module.parts().map(str::to_owned).collect();
        tree.at(&parts).lines.insert(format!("include!(\"messages/{name}\");"));
        let code = keep_proto_names(schema, code);
        files.insert(format!("src/messages/{name}").into(), format!("// {NOTICE}\n{code}"));
    }
    for (former, current) in &schema.aliases.types {
        add_alias(schema, former, current, &mut tree, &mut files);
    }
    let mut root = format!("// {NOTICE}\n{HEADER}\n");
    tree.write(&mut root, 0)?;
    files.insert("src/messages.rs".into(), root);
    Ok(files)
}

/// Gives fields and enum values the names that they were first released with.
fn restore_first_names(schema: &Schema, file: &mut FileDescriptorProto) {
    fn visit(
        schema: &Schema,
        scope: &str,
        messages: &mut [DescriptorProto],
        enums: &mut [EnumDescriptorProto],
    ) {
        for proto in enums {
            let found = schema.pool.get_enum_by_name(&format!("{scope}.{}", proto.name()));
            for value in &mut proto.value {
                let current = found.as_ref().and_then(|item| item.get_value_by_name(value.name()));
                if let Some(first) = current.and_then(|v| schema.former_value_names(&v).first()) {
                    value.name = Some(first.clone());
                }
            }
        }
        for proto in messages {
            let name = format!("{scope}.{}", proto.name());
            let found = schema.pool.get_message_by_name(&name);
            for field in &mut proto.field {
                if let Some(current) =
                    found.as_ref().and_then(|m| m.get_field_by_name(field.name()))
                {
                    field.name = Some(schema.first_field_name(&current).to_owned());
                }
            }
            visit(schema, &name, &mut proto.nested_type, &mut proto.enum_type);
        }
    }
    let package = file.package().to_owned();
    visit(schema, &package, &mut file.message_type, &mut file.enum_type);
}

/// A renamed value keeps its variant, but `from_str_name` must also take XLA's later names.
fn keep_proto_names(schema: &Schema, mut code: String) -> String {
    for value in schema.enums.iter().flat_map(|item| item.values()) {
        let Some((first, later)) = schema.former_value_names(&value).split_first() else {
            continue;
        };
        let mut names: BTreeSet<_> =
            later.iter().map(String::as_str).chain([value.name()]).collect();
        names.remove(&**first);
        let names: String = names.iter().map(|name| format!("{name:?} | ")).collect();
        let header = format!("impl {} {{", rust_path(value.parent_enum().full_name()).1);
        let arm = format!("{first:?} => ");
        let found = code.find(&header).and_then(|at| Some(at + code[at..].find(&arm)?));
        if let Some(at) = found {
            code.insert_str(at, &names);
        }
    }
    code
}

/// Offers a renamed or moved type under its former path too.
fn add_alias(
    schema: &Schema,
    former: &str,
    current: &str,
    tree: &mut ModuleTree,
    files: &mut Files,
) {
    let (modules, name) = rust_path(former);
    let line = format!("pub use crate::messages::{} as {name};", rust_type(current));
    let scope = former.rsplit_once('.').map_or("", |(scope, _)| scope);
    // prost-build has opened the module already if the former parent still has nested types.
    if let Some(parent) = schema.pool.get_message_by_name(scope) {
        let path = format!("src/messages/{}.rs", parent.package_name());
        let opening = format!("pub mod {} {{", rust_snake(parent.name()));
        if let Some(code) = files.get_mut(std::path::Path::new(&path))
            && code.contains(&opening)
        {
            *code = code.replacen(&opening, &format!("{opening}\n    {line}"), 1);
            return;
        }
    }
    tree.at(&modules).lines.insert(line);
}

#[derive(Default)]
struct ModuleTree {
    lines: BTreeSet<String>,
    children: BTreeMap<String, ModuleTree>,
}

impl ModuleTree {
    fn at(&mut self, path: &[String]) -> &mut Self {
        path.iter().fold(self, |tree, name| tree.children.entry(name.clone()).or_default())
    }

    fn write(&self, out: &mut String, depth: usize) -> Result<()> {
        let indent = "    ".repeat(depth);
        for line in &self.lines {
            writeln!(out, "{indent}{line}")?;
        }
        for (name, child) in &self.children {
            writeln!(out, "{indent}pub mod {name} {{")?;
            child.write(out, depth + 1)?;
            writeln!(out, "{indent}}}")?;
        }
        Ok(())
    }
}
