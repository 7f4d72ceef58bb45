//! Lets a part that earns nothing rest, so that it costs next to no time.

use serde::{Deserialize, Serialize};

/// Parts are reviewed after each stretch of this many labels.
pub(super) const REVIEW: u64 = 1024;

/// The longest rest, in stretches.
const LONGEST: u32 = 32;

/// After each stretch in which a part fails to earn its keep, it rests twice as long as before.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Rest {
    /// What the part has earned in this stretch, less its keep.
    pub profit: f32,
    length: u32,
    left: u32,
}

impl Rest {
    #[inline(always)]
    pub fn is_working(&self) -> bool {
        self.left == 0
    }

    /// Ends a stretch.
    pub fn review(&mut self) {
        let earned = std::mem::take(&mut self.profit) > 0.0;
        if self.left > 0 {
            self.left -= 1;
        } else {
            self.length = if earned { 0 } else { self.length.saturating_mul(2).clamp(1, LONGEST) };
            self.left = self.length;
        }
    }
}
