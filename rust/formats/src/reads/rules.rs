//! Which reads count, and where.

use std::ops::RangeInclusive;

use super::record::{Read, Span, flag};

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// One base, this far downstream of the 5' end.
    Shifted(i64),
    /// The middle base.
    Center,
    /// Every bin that the interval touches, once.
    Span,
    /// Every aligned base, without introns.
    Bases,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pairs {
    /// Each mate is a read of its own.
    Separate,
    /// A proper pair counts once, at its middle; an unpaired read counts as a read.
    Mixed,
    /// Only proper pairs count.
    Only,
}

/// What became of a record. A record that fails several filters counts under the first.
#[derive(Clone, Copy)]
pub enum Fate {
    Counted,
    Unmapped,
    Secondary,
    Supplementary,
    FailedQc,
    Duplicate,
    LowMapq,
    Unpaired,
    ImproperPair,
    SecondMate,
    FragmentLength,
    OtherChromosome,
    OutsideBins,
}

impl Fate {
    /// In the order of the variants.
    pub const NAMES: [&str; 13] = [
        "counted",
        "unmapped",
        "secondary",
        "supplementary",
        "failed_qc",
        "duplicate",
        "low_mapq",
        "unpaired",
        "improper_pair",
        "second_mate",
        "fragment_length",
        "other_chromosome",
        "outside_bins",
    ];
}

pub struct Rules {
    pub bin_size: i64,
    pub placement: Placement,
    pub pairs: Pairs,
    /// Records with any of these SAM flags are left out. Unmapped ones always are.
    pub excluded_flags: u16,
    /// Count one read of a file for each 5' end and strand, and one pair for each fragment.
    /// Not for `Placement::Bases`, where a read may count in several places.
    pub deduplicate: bool,
    pub min_mapq: u8,
    /// Of pairs; a single read has no known fragment.
    pub fragment_lengths: RangeInclusive<i64>,
    /// Count the two strands apart. A second mate counts on the strand of the first.
    pub by_strand: bool,
    /// Added to each start and end, for files that are not zero-based and half-open.
    pub offsets: (i64, i64),
    /// Refuse a BED row that passes the end of its chromosome.
    pub refuse_overhang: bool,
}

impl Rules {
    pub fn needs_strand(&self) -> bool {
        self.by_strand || matches!(self.placement, Placement::Shifted(_))
    }

    fn is_fragment(&self, read: &Read) -> bool {
        self.pairs != Pairs::Separate && read.has(flag::PAIRED)
    }

    /// Why `read` does not count, wherever it lies.
    #[inline]
    pub(super) fn rejection(&self, read: &Read) -> Option<Fate> {
        const FLAGGED: [(u16, Fate); 5] = [
            (flag::UNMAPPED, Fate::Unmapped),
            (flag::SECONDARY, Fate::Secondary),
            (flag::SUPPLEMENTARY, Fate::Supplementary),
            (flag::FAILED_QC, Fate::FailedQc),
            (flag::DUPLICATE, Fate::Duplicate),
        ];
        let excluded = read.flags & (self.excluded_flags | flag::UNMAPPED);
        if let Some(&(_, fate)) = FLAGGED.iter().find(|(flag, _)| excluded & flag != 0) {
            Some(fate)
        } else if read.mapping_quality.is_some_and(|q| q < self.min_mapq) {
            Some(Fate::LowMapq)
        } else if !self.is_fragment(read) {
            (self.pairs == Pairs::Only).then_some(Fate::Unpaired)
        } else if !read.has(flag::PROPER_PAIR) {
            Some(Fate::ImproperPair)
        } else if !read.has(flag::FIRST_MATE) {
            Some(Fate::SecondMate)
        } else {
            let length = read.template_length.abs();
            (!self.fragment_lengths.contains(&length)).then_some(Fate::FragmentLength)
        }
    }

    /// Calls `cover` with the bases on which `read` counts.
    #[inline]
    pub(super) fn place(&self, read: &Read, mut cover: impl FnMut(Span)) {
        let Span { start, end } = read.span;
        let (first, last) = (start + self.offsets.0, end + self.offsets.1 - 1);
        let (five_prime, downstream) = match read.has(flag::REVERSE) {
            true => (last, -1),
            false => (first, 1),
        };
        let point = match self.placement {
            Placement::Span => return cover(first..last + 1),
            Placement::Bases => {
                let mut from = first;
                for intron in read.introns {
                    cover(from..intron.start);
                    from = intron.end;
                }
                return cover(from..last + 1);
            }
            _ if self.is_fragment(read) => five_prime + read.template_length / 2,
            Placement::Center => (first + last) / 2,
            Placement::Shifted(shift) => five_prime + downstream * shift,
        };
        cover(point..point + 1);
    }

    /// The 5' end, the strand and the fragment's length, if known.
    pub(super) fn origin(&self, read: &Read) -> (u32, bool, i32) {
        let is_reverse = read.has(flag::REVERSE);
        let Span { start, end } = read.span;
        let five_prime = if is_reverse { end } else { start };
        (five_prime as u32, is_reverse, read.template_length as i32)
    }

    /// 1 for a read that counts on the minus strand, else 0.
    pub(super) fn strand(&self, read: &Read) -> usize {
        let is_second = read.has(flag::PAIRED) && read.has(flag::SECOND_MATE);
        usize::from(self.by_strand && read.has(flag::REVERSE) != is_second)
    }
}
