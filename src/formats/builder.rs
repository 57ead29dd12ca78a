//! What both readers share: the output, the path so far, and the rules about names.

use std::collections::BTreeSet;

use super::Parsed;
use crate::schema::{EnumInfo, Field, Kind, MessageInfo, suggest};
use crate::wire::{self, Cause, MAX_DEPTH, Mark, Path, Plan, Position, Rules, abridge, write};

pub struct Problem {
    /// The byte offset in the text.
    pub at: usize,
    pub cause: String,
}

pub type Parse<T = ()> = Result<T, Box<Problem>>;

impl Problem {
    #[cold]
    pub fn new(at: usize, cause: impl ToString) -> Box<Self> {
        Box::new(Self { at, cause: cause.to_string() })
    }
}

/// More names than anyone reads, and each holds a whole path.
const MOST_SKIPPED: usize = 1000;
const HINT: &str = "pass ignore_unknown=True to skip it";

pub struct Builder {
    plan: Plan<Vec<u8>>,
    ignore_unknown: bool,
    skipped: BTreeSet<String>,
    /// The fields that are open. An error leaves them so, for its message.
    pub open_fields: Vec<(&'static str, Position)>,
    depth: u8,
}

/// The fields met in one message, each with its number of values so far.
#[derive(Default)]
pub struct Seen(Vec<(&'static Field, usize)>);

impl Seen {
    /// Notes a value of `field` and gives its index; a second one of a singular field is refused.
    pub fn count(&mut self, field: &'static Field, at: usize) -> Parse<usize> {
        for (other, count) in self.0.iter_mut().rev() {
            if other.index == field.index && !field.is_singular() {
                *count += 1;
                return Ok(*count);
            }
            if other.index == field.index {
                return Err(Problem::new(at, format!("the field '{}' is given twice", field.name)));
            }
            if let Some((_, group)) = field.oneof.filter(|_| other.oneof == field.oneof) {
                let (first, second) = (other.name, field.name);
                let cause = format!("'{first}' and '{second}' are both of the oneof '{group}'");
                return Err(Problem::new(at, cause));
            }
        }
        self.0.push((field, 0));
        Ok(0)
    }
}

impl Builder {
    pub fn new(ignore_unknown: bool) -> Self {
        let (plan, skipped) = (Plan::new(Vec::new()), BTreeSet::new());
        Self { plan, ignore_unknown, skipped, open_fields: Vec::new(), depth: 0 }
    }

    pub fn finish(self) -> Parsed {
        Parsed { plan: self.plan, skipped: self.skipped.into_iter().collect() }
    }

    pub fn path(&self) -> Path {
        let mut path = Path::default();
        self.open_fields.iter().rev().for_each(|(name, at)| path.prepend(name, at.clone()));
        path
    }

    /// Sets the place inside the innermost open field.
    pub fn move_to(&mut self, position: Position) {
        if let Some(innermost) = self.open_fields.last_mut() {
            innermost.1 = position;
        }
    }

    /// Notes an unknown name if those are ignored, and refuses it otherwise.
    fn unknown(&mut self, last_step: String, at: usize, cause: impl FnOnce() -> String) -> Parse {
        if !self.ignore_unknown {
            return Err(Problem::new(at, cause()));
        }
        let steps = self.open_fields.iter().map(|step| step.0).chain([&*last_step]);
        if self.skipped.len() < MOST_SKIPPED {
            self.skipped.insert(steps.collect::<Vec<_>>().join("."));
        }
        Ok(())
    }

    /// The field with this name in any spelling, or `None` for one to skip.
    pub fn field(
        &mut self,
        info: &MessageInfo,
        name: &str,
        at: usize,
    ) -> Parse<Option<&'static Field>> {
        let other_spelling = |field: &&Field| {
            field.json_name == name
                || field.former_names.iter().any(|former| same_words(former, name))
        };
        let fields = info.fields.iter();
        let found = fields.clone().find(|field| field.name == name);
        let found = found.or_else(|| fields.clone().find(other_spelling));
        if found.is_none() {
            self.unknown(abridge(name), at, || {
                let nearest = suggest(name, fields.map(|field| field.name));
                format!("{} has no field '{}' ({HINT}{nearest})", info.name, abridge(name))
            })?;
        }
        Ok(found)
    }

    /// The bits of the value with this name, or `None` for one to skip.
    pub fn enum_value(&mut self, info: &EnumInfo, name: &str, at: usize) -> Parse<Option<u64>> {
        let found = info.number_of(name);
        if found.is_none() {
            self.unknown(abridge(name), at, || {
                let nearest = suggest(name, info.names());
                format!("{} has no value '{}' ({HINT}{nearest})", info.name, abridge(name))
            })?;
        }
        Ok(found.map(|number| number as u64))
    }

    pub fn number(&mut self, field: &Field, bits: u64) {
        write::number(field, bits, &mut self.plan.bytes);
    }

    pub fn payload(&mut self, field: &Field, payload: &[u8]) {
        write::delimited(field.number, payload, &mut self.plan.bytes);
    }

    pub fn descend(&mut self, at: usize) -> Parse {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Problem::new(at, Cause::TooDeep)) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Starts a sub-message or a map entry.
    pub fn open(&mut self, field: &Field, at: usize) -> Parse<Mark> {
        self.descend(at)?;
        Ok(self.plan.open(field.number))
    }

    pub fn close(&mut self, start: Mark, at: usize) -> Parse {
        self.ascend();
        self.plan.close(start).map(drop).map_err(|cause| Problem::new(at, cause))
    }

    /// Starts the message inside an `Any`. Returns the outer output, for [`Self::close_any`].
    pub fn open_any(&mut self, at: usize) -> Parse<Plan<Vec<u8>>> {
        self.descend(at)?;
        Ok(std::mem::replace(&mut self.plan, Plan::new(Vec::new())))
    }

    pub fn close_any(
        &mut self,
        outer: Plan<Vec<u8>>,
        url: &str,
        info: &'static MessageInfo,
        at: usize,
    ) -> Parse {
        self.ascend();
        let inner = std::mem::replace(&mut self.plan, outer).to_vec();
        let value = wire::rewrite(info, &inner, Rules::REGULAR).map_err(|c| Problem::new(at, c))?;
        write::delimited(1, url.as_bytes(), &mut self.plan.bytes);
        write::delimited(2, &value.contiguous(), &mut self.plan.bytes);
        Ok(())
    }
}

/// Whether `name` is `snake_name` as it is or in camel case.
fn same_words(snake_name: &str, name: &str) -> bool {
    snake_name == name || snake_name.replace('_', "").eq_ignore_ascii_case(name)
}

/// The bits of an integer, if it fits.
pub fn integer_bits(kind: Kind, value: i128, text: &str, at: usize) -> Parse<u64> {
    if kind.range().contains(&value) { Ok(value as u64) } else { Err(out_of_range(kind, text, at)) }
}

pub fn out_of_range(kind: Kind, text: &str, at: usize) -> Box<Problem> {
    Problem::new(at, format!("{} is out of range for {}", abridge(text), kind.name()))
}

/// The bits of a float in Rust's syntax, and whether it is infinite.
pub fn float_bits(kind: Kind, text: &str) -> Option<(u64, bool)> {
    match kind {
        Kind::F32 => text.parse().ok().map(|n: f32| (n.to_bits().into(), n.is_infinite())),
        _ => text.parse().ok().map(|n: f64| (n.to_bits(), n.is_infinite())),
    }
}
