//! A prost struct that remembers what it cannot hold.

use std::ops::{Deref, DerefMut};

use prost::Name;

use super::graft::{Versions, graft};
use super::{Error, decode_known, encode_canonical, info_of, rewritten};
use crate::wire::Rules;

/// A message that keeps its unknown fields, at every depth, through decoding, editing and encoding.
///
/// It dereferences to the plain struct. Unchanged, it encodes to its input.
///
/// ```
/// use xla_prost::Lossless;
/// use xla_prost::messages::xla::CrossProgramPrefetch;
///
/// // `parameter: 1`, and a field 9 from some newer XLA.
/// let mut prefetch = Lossless::<CrossProgramPrefetch>::decode(&[0x08, 1, 0x48, 7])?;
/// prefetch.parameter = 2;
/// assert_eq!(prefetch.encode_to_vec()?, [0x08, 2, 0x48, 7]);
/// # Ok::<(), xla_prost::Error>(())
/// ```
///
/// Unknown fields go back to the same field or map key. In a list that was edited, an element is
/// recognised by its `name`, then its `id`, then its contents, and if it has neither, by position.
#[derive(Clone, Debug, Default)]
pub struct Lossless<T> {
    message: T,
    input: Vec<u8>,
}

impl<T: Name + Default> Lossless<T> {
    /// Validates and decodes `data`.
    pub fn decode(data: &[u8]) -> Result<Self, Error> {
        Ok(Self { message: decode_known(data)?, input: data.to_vec() })
    }

    /// Encodes the message as it is now, with the input's unknown fields.
    ///
    /// Fails with [`Error::WouldDrop`] if a list was changed so much that it is unclear which
    /// element some unknown fields belong to, as when one that has some is replaced by a new one.
    /// To do that on purpose, remove it, encode and decode, and then add the new one.
    pub fn encode_to_vec(&self) -> Result<Vec<u8>, Error> {
        let info = info_of::<T>()?;
        let after = encode_canonical(&self.message)?;
        let before = encode_canonical(&decode_known::<T>(&self.input)?)?;
        if before == after {
            return Ok(self.input.clone());
        }
        let input = rewritten(info, &self.input, Rules::REGULAR)?;
        graft(info, Versions { input: &input, before: &before, after: &after })
    }
}

impl<T> Lossless<T> {
    /// The plain struct, without the unknown fields.
    pub fn into_inner(self) -> T {
        self.message
    }
}

impl<T> From<T> for Lossless<T> {
    fn from(message: T) -> Self {
        Self { message, input: Vec::new() }
    }
}

impl<T> Deref for Lossless<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.message
    }
}

impl<T> DerefMut for Lossless<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.message
    }
}
