//! Named arrays of little-endian 32-bit words: joined, compressed with zlib, and written in base64.

use std::collections::BTreeMap;

use base64::Engine;

#[derive(Default)]
pub(super) struct Arrays {
    bytes: Vec<u8>,
    places: BTreeMap<&'static str, [usize; 2]>,
}

impl Arrays {
    /// Adds bytes, and spaces up to a whole word.
    pub fn bytes(&mut self, name: &'static str, bytes: impl IntoIterator<Item = u8>) {
        let start = self.bytes.len() / 4;
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), b' ');
        self.places.insert(name, [start, self.bytes.len() / 4 - start]);
    }

    pub fn words(&mut self, name: &'static str, words: impl IntoIterator<Item = u32>) {
        self.bytes(name, words.into_iter().flat_map(u32::to_le_bytes));
    }

    pub fn floats(&mut self, name: &'static str, floats: impl IntoIterator<Item = f32>) {
        self.words(name, floats.into_iter().map(f32::to_bits));
    }

    /// Adds where each of some runs of these lengths starts, and where the last ends.
    pub fn starts(&mut self, name: &'static str, lengths: impl Iterator<Item = usize>) {
        let ends = lengths.scan(0, |end, length| {
            *end += length as u32;
            Some(*end)
        });
        self.words(name, [0].into_iter().chain(ends));
    }

    /// The start and the length of each array, in words.
    pub fn places(&self) -> &BTreeMap<&'static str, [usize; 2]> {
        &self.places
    }

    pub fn encode(&self) -> String {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&self.bytes, 3);
        base64::engine::general_purpose::STANDARD.encode(packed)
    }
}
