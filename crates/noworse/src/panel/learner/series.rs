//! What the learner remembers of one series. Its size is fixed, and all zeros is a new series.
//!
//! A *batch* is the series' actuals between two of its forecasts. Running means forget once a
//! batch, so the order within one does not matter, nor whether a day has one actual or 96.

use bytemuck::{Pod, Zeroable};

use super::calendar::{HORIZONS, LONG_SLOTS, SHORT_SLOTS, Slots};
use super::numeric::clip;
use crate::Time;

const TRACKERS: usize = 3;
/// What the running means keep of their past in each batch: memories of 2, 8 and 200 batches.
const KEEP: [f64; TRACKERS] = [0.5, 0.875, 0.995];
/// The same for the scale, which looks back about twenty batches.
const SCALE_KEEP: f64 = 0.95;
/// An error this many times larger than all that the series has shown is most likely a typo.
const ABSURD: f64 = 1000.0;
/// The least share of actuals that count as other than 0.
const LEAST_NONZERO: f32 = 0.05;

/// How many periods' latest baselines are kept: four weeks of days, and a few more.
const RECENT: usize = 32;

/// A slot's means are whole multiples of this many scales, so they reach ±8.
const SLOT_UNIT: f32 = 1.0 / 4096.0;
/// The largest value that a slot takes in, in scales.
const SLOT_CLIP: f32 = 5.0;
/// The gain of a slot's fast mean, which looks back two or three visits.
const SLOT_FAST: f32 = 0.4;
/// The least gain of a slot's slow means, which look back about thirty visits.
const SLOT_SLOW: f32 = 0.03;
/// A slow mean starts as if it had seen this many zeros, since one visit is mostly noise.
const SLOT_PRIOR: f32 = 3.0;
/// The gain of the long season's slots, which are seldom visited.
const LONG_GAIN: f32 = 0.3;

#[inline(always)]
fn approach(mean: &mut i16, value: f32, gain: f32) {
    let old = f32::from(*mean);
    *mean = (old + gain * (clip(value, SLOT_CLIP) / SLOT_UNIT - old)) as i16;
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
    #[inline(always)]
    fn slow_gain(&self) -> f32 {
        SLOT_SLOW.max(1.0 / (f32::from(self.count) + SLOT_PRIOR))
    }

    #[inline(always)]
    pub fn learn(&mut self, error: f32) {
        self.count = self.count.saturating_add(1);
        let slow_gain = self.slow_gain();
        approach(&mut self.last, error, 1.0);
        approach(&mut self.fast, error, SLOT_FAST);
        approach(&mut self.slow, error, slow_gain);
    }

    /// The last error, the fast mean and the slow mean.
    #[inline(always)]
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
    /// The actual with the latest time, and the error of the latest baseline for it.
    last_time: Time,
    pub last_actual: f64,
    pub last_error: f64,
    /// The forecast that was issued last.
    pub issued: Time,
    pub time: Time,
    /// The running share of actuals that are 0.
    zeros: f32,
    flags: u32,
    /// The leading 32 bits of each recent period's latest baseline, and which period it is for.
    recent: [u32; RECENT],
    recent_tags: [u8; RECENT],
    pub horizons: [SlotErrors; HORIZONS],
    pub short_season: [SlotErrors; SHORT_SLOTS],
    /// How far the actuals of each slot of the short season lie above the running mean. A baseline
    /// that has the season right only on average leaves no trace of it in its errors.
    profile: [i16; SHORT_SLOTS],
    long_season: [i16; LONG_SLOTS],
}

/// A forecast was issued.
const ISSUED: u32 = 1;
/// A forecast was issued since the last actual, so the next actual begins a batch.
const BATCH_ENDED: u32 = 2;
/// An actual of this batch had the latest time so far.
const ADVANCED: u32 = 4;
/// An actual was below 0.
const NEGATIVE: u32 = 8;
/// The last actual was set aside.
const SET_ASIDE: u32 = 16;

impl Series {
    pub fn was_issued(&self) -> bool {
        self.flags & ISSUED != 0
    }

    pub fn has_actuals(&self) -> bool {
        self.scale_count > 0.0
    }

    pub fn begins_batch(&self) -> bool {
        self.flags & BATCH_ENDED != 0
    }

    pub fn was_negative(&self) -> bool {
        self.flags & NEGATIVE != 0
    }

    pub fn nonzero_share(&self) -> f32 {
        (1.0 - self.zeros).max(LEAST_NONZERO)
    }

    /// How far an actual lies above the recent ones.
    pub fn excess(&self, y: f64) -> f64 {
        if self.has_actuals() { y - self.actuals[1] } else { 0.0 }
    }

    /// The latest baseline that was issued for this period.
    #[inline(always)]
    pub fn baseline_of(&self, period: i64) -> Option<f64> {
        let (at, tag) = recent_place(period);
        (self.recent_tags[at] == tag).then(|| f64::from_bits(u64::from(self.recent[at]) << 32))
    }

    pub fn profile(&self, slot: usize) -> f32 {
        f32::from(self.profile[slot]) * SLOT_UNIT
    }

    pub fn long_season(&self, slot: usize) -> f32 {
        f32::from(self.long_season[slot]) * SLOT_UNIT
    }

    pub fn issue(&mut self, issued: Time, time: Time, period: i64, baseline: f64) {
        let (at, tag) = recent_place(period);
        (self.recent[at], self.recent_tags[at]) = ((baseline.to_bits() >> 32) as u32, tag);
        (self.issued, self.time) = (issued, time);
        self.flags |= ISSUED | BATCH_ENDED;
    }

    /// Whether to ignore an actual with this error, which would inflate the scale for years. The
    /// second in a row is a real break, and counts.
    pub fn sets_aside(&mut self, absolute_error: f64) -> bool {
        let usual = self.mean_error + self.mean_level + self.actuals[TRACKERS - 1].abs();
        let is_absurd = usual > 0.0 && absolute_error > ABSURD * usual;
        let sets_aside = is_absurd && self.flags & SET_ASIDE == 0;
        self.flags = self.flags & !SET_ASIDE | if sets_aside { SET_ASIDE } else { 0 };
        sets_aside
    }

    /// Takes in an actual, the latest baseline for it, and the mean absolute error of all of them.
    #[inline(always)]
    pub fn learn(&mut self, time: Time, y: f64, baseline: f64, absolute_error: f64) {
        if self.begins_batch() {
            self.counts.iter_mut().zip(KEEP).for_each(|(count, keep)| *count *= keep);
            self.scale_count *= SCALE_KEEP;
            // Otherwise one time in the far future would stay the latest for ever.
            if self.flags & ADVANCED == 0 {
                self.last_time = Time::MIN;
            }
            self.flags &= !(BATCH_ENDED | ADVANCED);
        }
        if time >= self.last_time || !self.has_actuals() {
            (self.last_time, self.last_actual, self.last_error) = (time, y, y - baseline);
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
        let gain = 1.0 / self.scale_count;
        self.mean_error += gain * (absolute_error - self.mean_error);
        self.mean_level += gain * (baseline.abs() - self.mean_level);
        self.zeros += gain as f32 * (f32::from(y == 0.0) - self.zeros);
    }

    /// Takes in an actual's error and its [`excess`](Self::excess), both in scales.
    #[inline(always)]
    pub fn learn_seasons(&mut self, slots: Slots, error: f32, excess: f32) {
        let short = &mut self.short_season[slots.short];
        short.learn(error);
        approach(&mut self.profile[slots.short], excess, short.slow_gain());
        approach(&mut self.long_season[slots.long], error, LONG_GAIN);
    }
}

/// A period's place among the recent baselines, and a tag that tells it from the others that share
/// the place. The tag is never 0, which means none.
#[inline(always)]
fn recent_place(period: i64) -> (usize, u8) {
    let period = period as u64;
    ((period % RECENT as u64) as usize, (period / RECENT as u64) as u8 | 0x80)
}
