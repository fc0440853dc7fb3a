//! Opens a file that may be compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::bgzf::{self, Bgzf};

const BUFFER_BYTES: usize = 1 << 16;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// The bytes in a plain, gzip or bgzip file, whatever its suffix.
pub enum Source {
    Bgzf(Bgzf<BufReader<File>>),
    Other(Box<dyn Read + Send + Sync>),
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
        Ok(match file.fill_buf()? {
            start if bgzf::starts_block(start) => Self::Bgzf(Bgzf::new(file)),
            start if start.starts_with(GZIP_MAGIC) => {
                Self::Other(Box::new(MultiGzDecoder::new(file)))
            }
            _ => Self::Other(Box::new(file)),
        })
    }

    /// Appends about `wanted` bytes and says how many, which is none only at the end.
    pub fn append_to(&mut self, bytes: &mut Vec<u8>, wanted: usize) -> io::Result<usize> {
        match self {
            Self::Bgzf(blocks) => blocks.inflate_onto(bytes, wanted),
            Self::Other(stream) => {
                bytes.try_reserve(wanted)?;
                stream.take(wanted as u64).read_to_end(bytes)
            }
        }
    }
}

/// Why no reader takes a file with this start, if it is of a kind that users mistake for text.
pub fn refusal(start: &[u8]) -> Option<&'static str> {
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("it is UTF-16, not UTF-8; save it as UTF-8"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Some("it is a workbook or zip archive; save or unpack it as text")
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("it is bzip2, xz or zstd; unpack it, or use gzip"),
        [0x1f, 0x8b, ..] => Some("it is gzipped twice"),
        _ => None,
    }
}
