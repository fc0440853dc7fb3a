//! Opens a bigWig for bigtools, which would abort on a damaged size by allocating as much.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use bigtools::{BBIFileInfo, BBIFileRead, BigWigRead, Block};
use byteordered::Endianness;
use smallvec::SmallVec;

const LITTLE_ENDIAN_MAGIC: u64 = 0x26fc_8f88;
const MAX_BLOCK_BYTES: u64 = 1 << 26;
const MAX_NAME_BYTES: u64 = 1 << 12;
/// Each chromosome and each node of the index takes at least this much of the file.
const LEAST_ENTRY_BYTES: u64 = 4;

pub struct CheckedFile {
    file: File,
    bytes: u64,
    /// Since the last block of data. An index that leads in a circle has no end of them.
    nodes_read: u64,
}

pub fn open(path: &Path) -> Result<BigWigRead<CheckedFile>, Box<dyn Error>> {
    let mut file = File::open(path)?;
    let bytes = file.metadata()?.len();
    let is_little = number_at(&mut file, 0, 4, false)? == LITTLE_ENDIAN_MAGIC;
    let mut field = |offset, width| number_at(&mut file, offset, width, is_little);
    let (names, block_bytes) = (field(8, 8)?.min(bytes), field(52, 4)?);
    let (name_bytes, chromosomes) = (field(names + 8, 4)?, field(names + 16, 8)?);
    if block_bytes > MAX_BLOCK_BYTES
        || name_bytes > MAX_NAME_BYTES
        || chromosomes > bytes / LEAST_ENTRY_BYTES
    {
        return Err("its header has an impossible size".into());
    }
    file.rewind()?;
    let reader = BigWigRead::open(CheckedFile {
        file,
        bytes,
        nodes_read: 0,
    })?;
    match reader.chroms().len() as u64 == chromosomes {
        true => Ok(reader),
        false => Err("it lacks some of its chromosomes".into()),
    }
}

fn number_at(file: &mut File, offset: u64, width: usize, is_little: bool) -> io::Result<u64> {
    let mut bytes = vec![0; width];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    if is_little {
        bytes.reverse();
    }
    Ok(bytes
        .iter()
        .fold(0, |high, &low| high << 8 | u64::from(low)))
}

impl BBIFileRead for CheckedFile {
    type Reader = File;

    fn get_block_data(&mut self, info: &BBIFileInfo, block: &Block) -> io::Result<Vec<u8>> {
        if block.size() > self.bytes.min(MAX_BLOCK_BYTES) {
            return Err(io::Error::other("a block has an impossible size"));
        }
        self.nodes_read = 0;
        self.file.get_block_data(info, block)
    }

    fn blocks_for_cir_tree_node(
        &mut self,
        endianness: Endianness,
        offset: u64,
        chrom: u32,
        start: u32,
        end: u32,
    ) -> io::Result<(SmallVec<[u64; 4]>, SmallVec<[Block; 4]>)> {
        self.nodes_read += 1;
        if self.nodes_read > self.bytes {
            return Err(io::Error::other("its index leads in a circle"));
        }
        (self.file).blocks_for_cir_tree_node(endianness, offset, chrom, start, end)
    }

    fn raw_reader(&mut self) -> &mut File {
        &mut self.file
    }
}
