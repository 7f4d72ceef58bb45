//! The logarithm of a probability. A round waits for two of these, and this one has half the
//! latency of `libm`'s, which divides.
//!
//! With `x = 2^k z` and c the step of a table nearest z: `ln x = k ln 2 + ln c + ln(1 + (z − c)/c)`.

use std::f64::consts::LN_2;

/// The steps are the numbers from 0.75 to 1.5 with this many bits after the leading one.
const BITS: u32 = 7;
const LEAST: u64 = 0.75f64.to_bits();
const STEP: u64 = 1 << (52 - BITS);

/// `1/c` and `ln c`, the latter from the series of `2 atanh((c − 1)/(c + 1))`.
static TABLE: [[f64; 2]; 1 << BITS] = {
    let (mut table, mut index) = ([[0.0; 2]; 1 << BITS], 0);
    while index < table.len() {
        let c = f64::from_bits(LEAST + STEP * index as u64);
        let (s, mut sum, mut power) = ((c - 1.0) / (c + 1.0), 0.0, 31.0);
        while power > 0.0 {
            (sum, power) = (sum * (s * s) + 1.0 / power, power - 2.0);
        }
        table[index] = [1.0 / c, 2.0 * s * sum];
        index += 1;
    }
    table
};

/// `ln x` of a positive normal number, to a relative error of 2e-15.
#[inline(always)]
pub(super) fn ln(x: f64) -> f64 {
    let above = x.to_bits().wrapping_sub(LEAST - STEP / 2);
    let (k, index) = (above.cast_signed() >> 52, (above / STEP) % (1 << BITS));
    let z = f64::from_bits(x.to_bits().wrapping_sub((k << 52).cast_unsigned()));
    let [reciprocal, of_step] = TABLE[index as usize];
    let r = (z - f64::from_bits(LEAST + STEP * index)) * reciprocal;
    let square = r * r;
    let tail = (r * (1.0 / 3.0) - 0.5) + square * ((r * 0.2 - 0.25) - square * (1.0 / 6.0));
    (k as f64 * LN_2 + of_step + r) + square * tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_as_close_as_it_claims_near_0_near_1_and_between() {
        let small = (0..200_000).map(|step| libm::exp(f64::from(step) * -1.8e-4));
        let edges = (0..=512).flat_map(|half| {
            let edge = f64::from_bits(0.25f64.to_bits() + half * STEP / 2);
            [edge.next_down(), edge, edge.next_up()]
        });
        for x in small.flat_map(|x| [x, 1.0 - x / 2.0]).chain(edges) {
            assert!((ln(x) - libm::log(x)).abs() <= 2e-15 * libm::log(x).abs(), "{x}");
        }
    }
}
