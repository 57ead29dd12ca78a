//! Compares every struct, field, enum and value that pjrt-sys's build generated with ours.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use syn::{Attribute, Item};

/// A declaration's Rust type and prost attribute, by its path.
#[derive(Default)]
struct Declarations {
    members: BTreeMap<String, String>,
    traits: BTreeMap<String, BTreeSet<String>>,
}

fn compact(tokens: &impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string().replace(' ', "");
    text.replace("::core::option::", "").replace(",>", ">").trim_end_matches(',').to_owned()
}

fn arguments(attributes: &[Attribute], name: &str) -> String {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let text: String =
        lists.filter(|l| l.path.is_ident(name)).map(|l| compact(&l.tokens)).collect();
    // prost 0.14 spells out what 0.13 left implied, and a oneof's list of tags grows with it.
    let text = text.replace("bytes=\"vec\"", "bytes");
    text.split(",tags=").next().unwrap().to_owned()
}

impl Declarations {
    fn read(file: &Path) -> Self {
        let mut declarations = Self::default();
        declarations.file(file, "");
        declarations
    }

    fn file(&mut self, file: &Path, scope: &str) {
        let items = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items;
        self.items(&items, scope, file.parent().unwrap());
    }

    fn add_type(&mut self, path: &str, attributes: &[Attribute]) {
        let traits = arguments(attributes, "derive").split(',').map(str::to_owned).collect();
        self.traits.insert(path.to_owned(), traits);
    }

    fn items(&mut self, items: &[Item], scope: &str, folder: &Path) {
        for item in items {
            match item {
                Item::Macro(include) => {
                    // The file's name is the last string in `include!(...)`.
                    let arguments = include.mac.tokens.to_string();
                    let name = arguments.rsplit('"').nth(1).unwrap();
                    self.file(&folder.join(name.trim_start_matches('/')), scope);
                }
                Item::Mod(module) => {
                    let inner = format!("{scope}{}::", module.ident);
                    self.items(&module.content.as_ref().unwrap().1, &inner, folder);
                }
                Item::Struct(item) => {
                    let path = format!("{scope}{}", item.ident);
                    self.add_type(&path, &item.attrs);
                    for field in &item.fields {
                        let shape =
                            format!("{} {}", compact(&field.ty), arguments(&field.attrs, "prost"));
                        self.members.insert(format!("{path}::{}", compact(&field.ident)), shape);
                    }
                }
                Item::Enum(item) => {
                    let path = format!("{scope}{}", item.ident);
                    self.add_type(&path, &item.attrs);
                    for variant in &item.variants {
                        let number = variant.discriminant.as_ref().map(|(_, number)| number);
                        let prost = arguments(&variant.attrs, "prost");
                        let shape =
                            format!("{} {} {prost}", compact(&variant.fields), compact(&number));
                        self.members.insert(format!("{path}::{}", variant.ident), shape);
                    }
                }
                _ => {}
            }
        }
    }
}

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The code that this very build compiled into pjrt-sys.
fn pjrt_sys_code() -> PathBuf {
    let profile = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let pattern = profile.join("build/pjrt-sys-*/out/protos.rs");
    glob::glob(pattern.to_str().unwrap()).unwrap().next().expect("pjrt-sys is built").unwrap()
}

/// The names in the table in the docs, by the difference that their row starts with.
fn documented() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(project().join("docs/rust.md")).unwrap();
    let section = page.split("## Differences from pjrt-sys").nth(1).unwrap();
    let rows =
        section.lines().skip_while(|l| !l.starts_with('|')).take_while(|l| l.starts_with('|'));
    let mut table = BTreeMap::<_, BTreeSet<_>>::new();
    for row in rows.skip(2) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let names = cells[2].split('`').skip(1).step_by(2).map(str::to_owned);
        table.entry(cells[1].to_owned()).or_default().extend(names);
    }
    table
}

#[test]
fn the_docs_list_exactly_the_differences() {
    let theirs = Declarations::read(&pjrt_sys_code());
    let ours = Declarations::read(&project().join("src/messages.rs"));
    assert!(theirs.traits.len() > 140 && theirs.members.len() > 900);

    let mut found = BTreeMap::<String, BTreeSet<String>>::new();
    let mut note = |difference: &str, path: &str| {
        let name = path.strip_prefix("xla::").unwrap_or(path).to_owned();
        found.entry(difference.to_owned()).or_default().insert(name);
    };
    for (path, traits) in &theirs.traits {
        let kept = ours.traits.get(path).unwrap_or_else(|| panic!("{path} is missing"));
        traits.difference(kept).for_each(|lost| note(&format!("Not `{lost}`"), path));
    }
    let mut now_optional = 0;
    for (path, shape) in &theirs.members {
        let (rust_type, prost) = shape.split_once(' ').unwrap();
        let optional = format!("Option<{rust_type}> {}", prost.replace(",tag=", ",optional,tag="));
        match ours.members.get(path) {
            Some(same) if same == shape => {}
            Some(new) if *new == optional && path.starts_with("xla::DebugOptions::") => {
                now_optional += 1;
            }
            Some(_) => note("Changed", path),
            None => note("Gone", path),
        }
    }
    note(&format!("{now_optional} fields are now `Option`s"), "DebugOptions");
    assert_eq!(found, documented());
}
