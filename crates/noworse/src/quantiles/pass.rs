//! What the quantile learner keeps of a pending prediction, as 16-bit words.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned};

/// What all levels share.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pass {
    /// The centre's baseline, and its correction.
    pub baseline: f64,
    pub corrected: f64,
    /// The middle of the baseline's quantiles.
    pub median: f64,
    /// 1 over the unit, or 0 if nothing was known of the errors.
    pub per_unit: f64,
    /// The series' mean absolute error at the time.
    pub series_error: f64,
    pub inputs: [f32; 6],
    pub horizon: i32,
    pub _padding: u32,
}

/// One level, [in units](Pass::in_units).
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LevelPass {
    pub baseline: f32,
    pub proposal: f32,
    pub offset: f32,
}

impl Pass {
    /// The words that a pass with this many levels takes.
    pub fn words(levels: usize) -> usize {
        (size_of::<Self>() + levels * size_of::<LevelPass>()) / 2
    }

    /// How many units `value` lies above the median.
    #[inline(always)]
    pub fn in_units(&self, value: f64) -> f32 {
        ((value - self.median) * self.per_unit).clamp(-1e30, 1e30) as f32
    }

    #[inline]
    pub fn write(&self, levels: impl Iterator<Item = LevelPass>, words: &mut Vec<i16>) {
        words.clear();
        words.extend_from_slice(cast_slice(bytes_of(self)));
        levels.for_each(|level| words.extend_from_slice(cast_slice(bytes_of(&level))));
    }

    /// `words` must be as long as [`words`](Self::words) says.
    #[inline(always)]
    pub fn read(words: &[i16]) -> (Self, impl Iterator<Item = LevelPass>) {
        let (own, levels) = cast_slice::<_, u8>(words).split_at(size_of::<Self>());
        (
            pod_read_unaligned(own),
            levels.chunks_exact(size_of::<LevelPass>()).map(pod_read_unaligned),
        )
    }
}
