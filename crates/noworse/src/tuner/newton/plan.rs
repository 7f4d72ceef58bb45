//! Choosing what the next block probes.

use rand::{Rng, RngExt};

use super::{Axis, Block, Newton, Stage};

/// At the start, each direction is probed alone this many times.
const SWEEPS: u64 = 2;

impl<R: Rng> Newton<R> {
    pub(super) fn plan(&mut self, axes: &[Axis]) {
        let mut chosen = std::mem::take(&mut self.block.chosen);
        chosen.clear();
        self.block = Block { chosen, stage: Stage::Centre, ..Block::default() };
        self.choose(axes);
        if self.block.chosen.is_empty() {
            return;
        }
        let is_first_sweep = self.blocks < axes.len() as u64;
        if !is_first_sweep {
            self.make_square();
        }
        for &i in &self.block.chosen {
            if self.random.random::<f64>() >= 0.5 {
                self.directions[i].probe *= -1.0;
            }
        }
        self.blocks += 1;
        self.centre_turn +=
            if is_first_sweep { self.rates.first_centre_share } else { self.rates.centre_share };
        if self.centre_turn >= 1.0 || self.level.is_young() {
            self.centre_turn = self.centre_turn.fract();
        } else {
            self.block.stage = Stage::Probe(0);
        }
    }

    /// Sizes every probe, and takes the directions whose turn has come. Stretched probes cost
    /// more, so if there are any, a block may take none and rest at the centre.
    fn choose(&mut self, axes: &[Axis]) {
        let (mut demand, mut may_rest, deviation) = (0.0, false, self.level.noise.sqrt());
        for ((direction, axis), &x) in self.directions.iter_mut().zip(axes).zip(&self.estimate) {
            direction.size(axis.step(x), self.lessons, &self.rates);
            demand += direction.share();
            if !axis.whole {
                let usual = direction.probe;
                direction.probe =
                    direction.reaching(deviation).min(usual * self.rates.stretch.max(1.0));
                may_rest |= direction.probe > usual;
            }
        }
        let (chosen, size) = (&mut self.block.chosen, axes.len() as u64);
        if self.blocks < SWEEPS * size {
            chosen.push((self.blocks % size) as usize);
        }
        let speed = self.rates.company / demand.min(1.0);
        while chosen.is_empty() {
            for (i, direction) in self.directions.iter_mut().enumerate() {
                direction.turn += (direction.share() * speed).min(1.0);
                if direction.turn >= 1.0 {
                    chosen.push(i);
                    direction.turn -= 0.6 + 0.8 * self.random.random::<f64>();
                }
            }
            if may_rest {
                break;
            }
        }
    }

    /// Pairs the first chosen direction with another, if their correlation is worth measuring.
    fn make_square(&mut self) {
        let (chosen, noise) = (&mut self.block.chosen, self.level.noise);
        let height = self.rates.square_height * noise.sqrt();
        if let Some(partner) = self.valleys.partner(chosen[0], &self.directions, height, noise) {
            chosen.drain(1..).for_each(|i| self.directions[i].turn += 1.0);
            chosen.push(partner);
            for &i in chosen.iter() {
                self.directions[i].probe = self.directions[i].reaching(height);
            }
            self.block.is_square = true;
        }
    }
}
