//! What the learner remembers of one series. Its size is fixed, and all zeros is a new series.

use bytemuck::{Pod, Zeroable};

use super::calendar::{HORIZONS, LONG_SLOTS, SHORT_SLOTS, Slots};
use super::numeric::clip;
use crate::Time;

/// What each running mean keeps of its past when a new batch of actuals begins: from a memory of
/// two batches to one of hundreds.
const KEEP: [f64; TRACKERS] = [0.5, 0.85, 0.96, 0.998];
pub(super) const TRACKERS: usize = 4;
/// The same for the scale, which looks back about twenty batches.
const SCALE_KEEP: f32 = 0.95;

/// How many periods' latest baselines are kept: four weeks of days, and a few more.
const RECENT: usize = 32;

/// A slot's means are whole multiples of this many scales, so they reach ±8.
const SLOT_UNIT: f32 = 1.0 / 4096.0;
/// The gain of a slot's fast mean.
const SLOT_FAST: f32 = 0.4;
/// The least gain of a slot's slow mean.
const SLOT_SLOW: f32 = 0.03;
/// A slot's slow mean starts as if it had seen this many errors of 0.
const SLOT_PRIOR: f32 = 3.0;
/// The largest error that a slot takes in, in scales.
const SLOT_CLIP: f32 = 5.0;
/// The gain of the long season's slots, which are seldom visited.
const LONG_GAIN: f32 = 0.3;

fn approach(mean: &mut i16, error: f32, gain: f32) {
    let old = f32::from(*mean);
    *mean = (old + gain * (clip(error, SLOT_CLIP) / SLOT_UNIT - old)) as i16;
}

/// The series' scaled errors at one horizon, or in one slot of a season.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SlotErrors {
    last: i16,
    fast: i16,
    slow: i16,
    count: u16,
}

impl SlotErrors {
    pub fn learn(&mut self, error: f32) {
        self.count = self.count.saturating_add(1);
        approach(&mut self.last, error, 1.0);
        approach(&mut self.fast, error, SLOT_FAST);
        approach(&mut self.slow, error, SLOT_SLOW.max(1.0 / (f32::from(self.count) + SLOT_PRIOR)));
    }

    /// The last error, the fast mean and the slow mean.
    pub fn means(&self) -> [f32; 3] {
        [self.last, self.fast, self.slow].map(|mean| f32::from(mean) * SLOT_UNIT)
    }
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Series {
    /// Running means of the baseline's errors and of the actuals, and the weight behind each.
    pub errors: [f64; TRACKERS],
    pub actuals: [f64; TRACKERS],
    counts: [f64; TRACKERS],
    /// Running means of the absolute error and the absolute baseline, and the weight behind them.
    pub mean_error: f64,
    pub mean_level: f64,
    pub scale_count: f64,
    /// The actual with the latest time, and the latest baseline that was issued for it.
    pub last_time: Time,
    pub last_actual: f64,
    pub last_baseline: f64,
    /// The forecast that was issued last.
    pub issued: Time,
    pub time: Time,
    /// The latest baseline of each recent period, with 16 bits of the period for its lowest bits.
    recent: [u64; RECENT],
    pub horizons: [SlotErrors; HORIZONS],
    pub short_season: [SlotErrors; SHORT_SLOTS],
    long_season: [[i16; 8]; LONG_SLOTS / 8],
    flags: u64,
}

/// A forecast was issued.
const ISSUED: u64 = 1;
/// A forecast was issued since the last actual, so the next actual begins a batch.
const BATCH_ENDED: u64 = 2;
/// An actual of this batch had the latest time so far.
const ADVANCED: u64 = 4;
/// An actual was below 0.
const NEGATIVE: u64 = 8;

impl Series {
    pub fn was_issued(&self) -> bool {
        self.flags & ISSUED != 0
    }

    pub fn has_actuals(&self) -> bool {
        self.scale_count > 0.0
    }

    pub fn was_negative(&self) -> bool {
        self.flags & NEGATIVE != 0
    }

    /// The latest baseline that was issued for this period.
    pub fn baseline_of(&self, period: i64) -> Option<f64> {
        let entry = self.recent[period as usize % RECENT];
        (entry as u16 == tag(period)).then(|| f64::from_bits(entry >> 16 << 16))
    }

    pub fn long_season(&self, slot: usize) -> f32 {
        f32::from(self.long_season.as_flattened()[slot]) * SLOT_UNIT
    }

    pub fn issue(&mut self, issued: Time, time: Time, period: i64, baseline: f64) {
        self.recent[period as usize % RECENT] =
            baseline.to_bits() >> 16 << 16 | u64::from(tag(period));
        (self.issued, self.time) = (issued, time);
        self.flags |= ISSUED | BATCH_ENDED;
    }

    /// Takes in an actual, the latest baseline for it, and the mean absolute error of all of them.
    pub fn learn(&mut self, time: Time, y: f64, baseline: f64, absolute_error: f64) {
        if self.flags & BATCH_ENDED != 0 {
            self.counts.iter_mut().zip(KEEP).for_each(|(count, keep)| *count *= keep);
            self.scale_count *= f64::from(SCALE_KEEP);
            // Otherwise one time in the far future would stay the latest for ever.
            if self.flags & ADVANCED == 0 {
                self.last_time = Time::MIN;
            }
            self.flags &= !(BATCH_ENDED | ADVANCED);
        }
        if time >= self.last_time || !self.has_actuals() {
            (self.last_time, self.last_actual, self.last_baseline) = (time, y, baseline);
            self.flags |= ADVANCED;
        }
        self.flags |= if y < 0.0 { NEGATIVE } else { 0 };
        for i in 0..TRACKERS {
            self.counts[i] += 1.0;
            let gain = 1.0 / self.counts[i];
            self.errors[i] += gain * (y - baseline - self.errors[i]);
            self.actuals[i] += gain * (y - self.actuals[i]);
        }
        self.scale_count += 1.0;
        self.mean_error += (absolute_error - self.mean_error) / self.scale_count;
        self.mean_level += (baseline.abs() - self.mean_level) / self.scale_count;
    }

    pub fn learn_seasons(&mut self, slots: Slots, error: f32) {
        self.short_season[slots.short].learn(error);
        approach(&mut self.long_season.as_flattened_mut()[slots.long], error, LONG_GAIN);
    }
}

/// Tells apart the periods that share a place in `recent`. It is never 0, which means none.
fn tag(period: i64) -> u16 {
    (period as usize / RECENT) as u16 | 0x8000
}
