//! The choice of instruction set, made at run time.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::Level;

use crate::error::{Error, Result};

/// What this processor supports, best first.
static SUPPORTED: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [("native", Some(best))];
    (levels.into_iter())
        .filter_map(|(name, level)| Some((name, level?)))
        .collect()
});
static IN_USE: AtomicUsize = AtomicUsize::new(0);

pub fn level() -> Level {
    SUPPORTED[IN_USE.load(Ordering::Relaxed)].1
}

/// The names of this processor's instruction sets, best first.
pub fn instruction_sets() -> Vec<&'static str> {
    SUPPORTED.iter().map(|(name, _)| *name).collect()
}

pub fn use_instruction_set(name: &str) -> Result<()> {
    let index = (SUPPORTED.iter().position(|(known, _)| *known == name))
        .ok_or_else(|| Error::Invalid(format!("this processor lacks {name}")))?;
    IN_USE.store(index, Ordering::Relaxed);
    Ok(())
}
