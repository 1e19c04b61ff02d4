//! Bounded file reading and text decoding, shared by every reader.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, ErrorKind, Result};

/// The largest model or clip file that is read, in bytes.
pub(crate) const MAX_TEXT_BYTES: u64 = 256 << 20;

/// Reads a whole file, refusing one of more than `limit` bytes before it is in memory.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let io = |error: std::io::Error| {
        Error::new(ErrorKind::Io, format!("cannot read the file: {error}")).in_file(path)
    };
    let too_large = || {
        let cause = format!("the file is larger than the limit of {} MiB", limit >> 20);
        Error::new(ErrorKind::Limit, cause).in_file(path)
    };
    let file = File::open(path).map_err(io)?;
    let length = file.metadata().map_err(io)?.len();
    if length > limit {
        return Err(too_large());
    }
    // A pipe or a device reports no length, so the read itself is bounded too.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(io)?;
    if bytes.starts_with(b"version https://git-lfs") {
        let cause = "this is a Git LFS pointer and not the file itself; run `git lfs pull`";
        return Err(Error::new(ErrorKind::Syntax, cause).in_file(path));
    }
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads a text file of at most [`MAX_TEXT_BYTES`]; see [`decode`].
pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(read_bytes(path, MAX_TEXT_BYTES)?).map_err(|error| error.in_file(path))
}

/// Decodes UTF-8, UTF-16, or Latin-1 where an XML declaration says so. The result has no
/// byte-order mark and its lines end in `\n`.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => utf16(&bytes, u16::from_be_bytes)?,
        // Editors re-save as UTF-8 and leave the declaration, so valid UTF-8 always wins.
        _ => String::from_utf8(bytes)
            .or_else(|error| single_byte(error.as_bytes(), error.utf8_error().valid_up_to()))?,
    };
    Ok(normalise(text))
}

/// Drops byte-order marks and turns CRLF and CR into `\n`.
pub(crate) fn normalise(mut text: String) -> String {
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    match (text, rest) {
        (Ok(text), []) => Ok(text),
        _ => {
            Err(Error::new(ErrorKind::Syntax, "the file starts as UTF-16 but is not valid UTF-16"))
        }
    }
}

/// Windows-1252 from 0x80 to 0x9F. Elsewhere it equals Latin-1, which has only controls here.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8D}Ž\u{8F}\u{90}‘’“”•–—˜™š›œ\u{9D}žŸ";

fn single_byte(bytes: &[u8], first_invalid: usize) -> Result<String> {
    let head = bytes.split(|&byte| byte == b'>').next().unwrap_or_default();
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    let names = ["8859-1\"", "8859-1'", "latin1", "latin-1", "1252"];
    let is_declared =
        head.trim_start().starts_with("<?xml") && names.iter().any(|name| head.contains(name));
    if is_declared {
        let character = |&byte: &u8| match byte {
            0x80..=0x9F => WINDOWS_1252.chars().nth(usize::from(byte - 0x80)).unwrap_or('?'),
            _ => char::from(byte),
        };
        return Ok(bytes.iter().map(character).collect());
    }
    // A stray byte in an XML comment, such as a copyright sign, cannot change the meaning.
    let text = String::from_utf8_lossy(bytes);
    let uncommented = |(k, piece): (usize, &str)| {
        let outside = if k == 0 { piece } else { piece.split_once("-->").map_or(piece, |p| p.1) };
        outside.contains(char::REPLACEMENT_CHARACTER)
    };
    if !text.split("<!--").enumerate().any(uncommented) {
        return Ok(text.into_owned());
    }
    let line = 1 + bytes[..first_invalid].iter().filter(|&&byte| byte == b'\n').count();
    let cause = format!(
        "byte 0x{:02X} is not UTF-8 text; if this is a text file, save it with the UTF-8 encoding",
        bytes[first_invalid]
    );
    Err(Error::new(ErrorKind::Syntax, cause).at_line(line))
}

/// A user's text in quotes for a message, shortened and with control characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut shown = String::from('"');
    for character in text.chars().take(LONGEST) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + if text.chars().nth(LONGEST).is_some() { "…\"" } else { "\"" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let windows = "\u{FEFF}<a n='é'>\r\n</a>\r";
        let little = || windows.encode_utf16().flat_map(u16::to_le_bytes);
        let big = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.into(), little().collect(), little().skip(2).collect(), big] {
            assert_eq!(decode(bytes).unwrap(), "<a n='é'>\n</a>\n");
        }
    }

    #[test]
    fn latin_1_is_read_only_where_it_is_declared() {
        let declared = b"<?xml version='1.0' encoding='ISO-8859-1'?>\xE9 \x80\x9F";
        assert!(decode(declared.to_vec()).unwrap().ends_with("é €Ÿ"));
        assert!(decode(b"<!-- \xA9 --><a n='\xC3\xA9'/>".to_vec()).unwrap().ends_with("'é'/>"));
        assert_eq!(decode(b"<a>\n\xE9</a>".to_vec()).unwrap_err().line(), Some(2));
    }

    #[test]
    fn a_git_lfs_pointer_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "version https://git-lfs.github.com/spec/v1").unwrap();
        assert!(read_bytes(file.path(), 100).unwrap_err().cause().contains("git lfs pull"));
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "12345").unwrap();
        assert_eq!(read_bytes(file.path(), 5).unwrap(), b"12345");
        assert_eq!(read_bytes(file.path(), 4).unwrap_err().kind(), ErrorKind::Limit);
    }
}
