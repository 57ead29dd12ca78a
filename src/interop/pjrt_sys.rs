//! Conversions to and from `pjrt_sys::protos`, by way of the wire, since the two use different
//! versions of prost and of the schema.

use std::collections::BTreeSet;

use pjrt_sys::protos::xla as theirs;
use prost::Name;

use super::{Error, decode_known, encode_canonical, info_of, rewritten};
use crate::messages::xla as ours;
use crate::schema::{Field, MessageInfo};
use crate::wire::{self, Records, Rules, write};

/// A conversion that leaves out what the target cannot hold, where `TryFrom` would fail.
///
/// ```
/// use pjrt_sys::protos::xla as pjrt;
/// use xla_prost::FromLossy;
/// use xla_prost::messages::xla::WhileLoopBackendConfig;
///
/// let config = WhileLoopBackendConfig {
///     known_init_step: Some(Default::default()), // newer than pjrt-sys
///     ..Default::default()
/// };
/// let error = pjrt::WhileLoopBackendConfig::try_from(&config).unwrap_err();
/// assert_eq!(error.to_string(), "this would drop WhileLoopBackendConfig.known_init_step");
/// assert_eq!(pjrt::WhileLoopBackendConfig::from_lossy(&config)?, Default::default());
/// # Ok::<(), xla_prost::Error>(())
/// ```
pub trait FromLossy<T>: Sized {
    /// Fails only on a message past the limits on size and nesting.
    fn from_lossy(source: &T) -> Result<Self, Error>;
}

/// Whether a value means the same on both sides. For the others, XLA has reused a number.
fn carries_over(info: &MessageInfo, field: &Field, bits: u64) -> bool {
    match (info.name, field.name) {
        ("xla.HloInstructionProto", "original_value") => false,
        ("stream_executor.GpuDeviceInfoProto", name) if name.starts_with("block_dim_limit_") => {
            i32::try_from(bits as i64).is_ok()
        }
        _ => field.kind.name() != "DebugOptions.CommandBufferCmdType" || !matches!(bits, 6 | 7),
    }
}

/// The paths of what a conversion leaves out.
#[derive(Default)]
struct Dropped {
    paths: BTreeSet<String>,
    open: Vec<&'static str>,
}

impl Dropped {
    fn note(&mut self, field: &Field) {
        self.paths.insert(format!("{}.{}", self.open.join("."), field.name));
    }

    /// `data` without the values that would be misread.
    fn prune(&mut self, info: &'static MessageInfo, data: &[u8]) -> Vec<u8> {
        let mut kept = Vec::with_capacity(data.len());
        for record in Records(data) {
            let payload = record.value.payload;
            let Some(field) = record.field(info) else {
                kept.extend_from_slice(record.whole);
                continue;
            };
            let fits = |bits: &u64| carries_over(info, field, *bits);
            if field.is_packed() && !wire::unpack(field, payload).all(|bits| fits(&bits)) {
                self.note(field);
                write::packed(field, wire::unpack(field, payload).filter(fits), &mut kept);
            } else if !fits(&record.value.raw) {
                self.note(field);
            } else if let Some(child) = field.message() {
                self.open.push(field.name);
                write::delimited(field.number, &self.prune(child, payload), &mut kept);
                self.open.pop();
            } else {
                kept.extend_from_slice(record.whole);
            }
        }
        kept
    }

    /// Notes what the canonical `sent` has and the canonical `received` lacks.
    fn compare(&mut self, info: &'static MessageInfo, sent: &[u8], received: &[u8]) {
        for (field, run) in wire::fields(info, sent).take_while(|_| sent != received) {
            let mut arrived = wire::values(received, field);
            for value in wire::values(run, field) {
                match (arrived.next(), field.message()) {
                    (Some(other), Some(child)) => {
                        self.open.push(field.name);
                        self.compare(child, value.payload, other.payload);
                        self.open.pop();
                    }
                    (Some(other), None) if value.key(field) == other.key(field) => {}
                    _ => self.note(field),
                }
            }
        }
    }
}

struct Converted<T>(T, Dropped);

impl<T> Converted<T> {
    fn exact(self) -> Result<T, Error> {
        let paths = Vec::from_iter(self.1.paths);
        if paths.is_empty() { Ok(self.0) } else { Err(Error::WouldDrop(paths)) }
    }
}

fn to_pjrt<O: Name, T: pjrt_prost::Message + Default>(source: &O) -> Result<Converted<T>, Error> {
    let info = info_of::<O>()?;
    let mut dropped = Dropped { open: vec![info.short_name()], ..Dropped::default() };
    let sent = dropped.prune(info, &encode_canonical(source)?);
    let target = T::decode(&*sent).map_err(|error| Error::Invalid(error.to_string()))?;
    dropped.compare(info, &sent, &rewritten(info, &target.encode_to_vec(), Rules::CANONICAL)?);
    Ok(Converted(target, dropped))
}

/// The schema has all of pjrt-sys's other fields, so only pruning can drop any.
fn from_pjrt<T: pjrt_prost::Message, O: Name + Default>(source: &T) -> Result<Converted<O>, Error> {
    let info = info_of::<O>()?;
    let mut dropped = Dropped { open: vec![info.short_name()], ..Dropped::default() };
    let sent = dropped.prune(info, &source.encode_to_vec());
    Ok(Converted(decode_known(&sent)?, dropped))
}

macro_rules! conversion {
    ($source:ty => $target:ty, $convert:ident) => {
        impl TryFrom<&$source> for $target {
            type Error = Error;

            fn try_from(source: &$source) -> Result<Self, Error> {
                $convert(source)?.exact()
            }
        }

        impl TryFrom<$source> for $target {
            type Error = Error;

            fn try_from(source: $source) -> Result<Self, Error> {
                Self::try_from(&source)
            }
        }

        impl FromLossy<$source> for $target {
            fn from_lossy(source: &$source) -> Result<Self, Error> {
                Ok($convert(source)?.0)
            }
        }
    };
}

macro_rules! messages {
    ($($($path:ident)::+),*) => {$(
        conversion!(ours::$($path)::+ => theirs::$($path)::+, to_pjrt);
        conversion!(theirs::$($path)::+ => ours::$($path)::+, from_pjrt);
    )*};
}

messages!(
    CompileOptionsProto,
    CrossProgramPrefetch,
    DebugOptions,
    DeviceAssignmentProto,
    ExecutableBuildOptionsProto,
    FrontendAttributes,
    HloComputationProto,
    HloInstructionProto,
    HloModuleProto,
    HloProto,
    HloSnapshot,
    LiteralProto,
    OpSharding,
    ParameterReplication,
    ProgramShapeProto,
    ShapeProto,
    WhileLoopBackendConfig,
    while_loop_backend_config::KnownTripCount
);

/// A value that the target lacks becomes its default.
fn by_number<S: Copy + Into<i32>, T: TryFrom<i32> + Default>(
    source: &S,
) -> Result<Converted<T>, Error> {
    let number = (*source).into();
    Ok(T::try_from(number).map(|target| Converted(target, Dropped::default())).unwrap_or_else(
        |_| {
            let paths =
                BTreeSet::from([format!("value {number} of DebugOptions.WhileLoopUnrolling")]);
            Converted(T::default(), Dropped { paths, ..Dropped::default() })
        },
    ))
}

type OurUnrolling = ours::debug_options::WhileLoopUnrolling;
type TheirUnrolling = theirs::debug_options::WhileLoopUnrolling;
conversion!(OurUnrolling => TheirUnrolling, by_number);
conversion!(TheirUnrolling => OurUnrolling, by_number);
