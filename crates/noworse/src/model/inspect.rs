//! Reads a model: its summary, its history and what it has learned.

use super::Model;
use super::desk::Desk;
use crate::contest::{self, Tally};
use crate::guard::Account;
use crate::history::Score;
use crate::summary::{Group, ratio};
use crate::{Closed, Effect, History, Loss, Summary};

/// The summary lists at most this many keys or segments.
const GROUPS: usize = 100;

impl Model {
    /// The sums of the live ledger, or of the replay's if the model is not live.
    pub fn summary(&self) -> Summary {
        self.ledger(self.state.live).0
    }

    /// The summary and history of the live ledger, or of the replay's. Labels that a replay still
    /// holds back are scored here, on a copy.
    pub fn ledger(&self, live: bool) -> (Summary, History) {
        let mut history =
            if live { &self.state.live_history } else { &self.state.replay_history }.clone();
        let mut summary = Summary::new(&self.state.options, live, self.state.shadow);
        let mut tallies = vec![Tally::default(); self.rules.setup.challengers];
        let (mut groups, mut overdue, mut lowest) = (Vec::new(), 0.0, f64::INFINITY);
        for (key, series) in &self.state.series {
            summary.fitted_rows += series.mind.fallback.fitted_rows;
            let Some(desk) = series.desk(live) else { continue };
            let (accounts, own) = self.close_books(desk, &mut summary, &mut history);
            tallies.iter_mut().zip(&own).for_each(|(all, own)| all.merge(own));
            summary.keys += usize::from(!key.is_empty());
            for ((segment, _), account) in
                desk.accounts().zip(&accounts).filter(|(_, account)| account.rows > 0)
            {
                summary.add(account);
                lowest = lowest.min(account.budget.min_balance());
                summary.segments += usize::from(!segment.is_empty());
                if !(key.is_empty() && segment.is_empty()) {
                    groups.push((key, segment, account.budget.clone()));
                }
            }
            let patience = 2.0 * desk.counts.wait + 1.0;
            let waiting =
                desk.tickets.iter().filter(|ticket| ticket.round != 0 && ticket.held.is_none());
            let late = waiting
                .filter(|ticket| desk.counts.rows.saturating_sub(ticket.round) as f64 > patience);
            overdue += late.map(|ticket| ticket.stake.risk).sum::<f64>();
        }
        if summary.rows == 0 {
            summary.add(&Account::new(self.rules.terms.promise));
        }
        summary.min_budget = lowest.min(summary.budget);
        summary.ratio = ratio(summary.loss, summary.baseline_loss);
        summary.overdue = summary.labelled > 0 && overdue > 0.5 * summary.budget;
        summary.challengers = self
            .challenger_names()
            .into_iter()
            .zip(&tallies)
            .map(|(name, tally)| tally.verdict(name))
            .collect();
        let badness = |budget: &crate::guard::Budget| {
            ratio(budget.loss(), budget.baseline_loss()).unwrap_or(f64::INFINITY)
        };
        groups.sort_by(|a, b| badness(&b.2).total_cmp(&badness(&a.2)));
        summary.groups = groups
            .iter()
            .take(GROUPS)
            .map(|(key, segment, budget)| Group::new(key, segment, budget))
            .collect();
        (summary, history)
    }

    /// The rounds whose labels a replay still holds back, as they will close.
    pub fn held_back(&self) -> Vec<Closed> {
        let desks =
            self.state.series.iter().filter_map(|(key, series)| Some((key, series.desk(false)?)));
        desks
            .flat_map(|(key, desk)| {
                self.outcomes(desk)
                    .map(move |(slot, y, _)| desk.closed(key, &desk.tickets[slot], y))
            })
            .collect()
    }

    /// The number of segments in the live ledger. Each key has its own.
    pub fn segments(&self) -> usize {
        let desks = self.state.series.values().filter_map(|series| series.desk(true));
        desks.map(|desk| desk.accounts().count() - 1).sum()
    }

    /// Whether the live ledger of `key` has `segment`.
    pub fn has_segment(&self, key: &str, segment: &str) -> bool {
        let desk = self.state.series.get(key).and_then(|series| series.desk(true));
        desk.is_some_and(|desk| desk.find_account(segment).is_some())
    }

    /// Each candidate's name and weight in the mix, averaged over the keys.
    pub fn mixer_weights(&self) -> Vec<(String, f64)> {
        let (names, keys) = (self.challenger_names(), self.state.series.len() as f64);
        let Some(first) = self.state.series.values().next() else { return Vec::new() };
        let mut sums = vec![0.0; first.mind.learner.weights(self.rules.setup).len()];
        for series in self.state.series.values() {
            sums.iter_mut()
                .zip(series.mind.learner.weights(self.rules.setup))
                .for_each(|(sum, weight)| *sum += weight / keys);
        }
        self.rules.setup.candidate_names(&names).into_iter().zip(sums).collect()
    }

    /// The `most` largest effects among the learner's own inputs and the `named` features, which
    /// pair an [id](crate::Name::id) with its text. With keys, they are the mean over the first 100.
    pub fn effects<'a>(
        &self,
        named: impl Iterator<Item = (u32, &'a str)> + Clone,
        most: usize,
    ) -> Vec<Effect> {
        let keys = self.state.series.len().min(100);
        let mut sums: Vec<(&str, usize, f64)> = Vec::new();
        for series in self.state.series.values().take(keys) {
            let mut position = 0;
            series.mind.learner.effects(self.rules.setup, named.clone(), |name, output, effect| {
                if position == sums.len() {
                    sums.push((name, output, 0.0));
                }
                sums[position].2 += effect / keys as f64;
                position += 1;
            });
        }
        sums.retain(|(.., effect)| effect.is_normal());
        sums.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
        let class = |output: usize| {
            matches!(self.rules.terms.loss, Loss::Softmax(_))
                .then(|| self.state.options.classes[output].clone())
        };
        sums.iter()
            .take(most)
            .map(|&(name, output, effect)| Effect {
                feature: name.to_owned(),
                effect,
                class: class(output),
            })
            .collect()
    }

    fn challenger_names(&self) -> Vec<String> {
        let name = |i: usize| {
            self.state.options.challengers.get(i).cloned().unwrap_or_else(|| (i + 1).to_string())
        };
        (0..self.rules.setup.challengers).map(name).collect()
    }

    /// The slot and label of each open ticket whose label is held, and whether that is too late.
    fn outcomes<'a>(
        &'a self,
        desk: &'a Desk,
    ) -> impl Iterator<Item = (usize, Option<f64>, bool)> + 'a {
        let mut held: Vec<_> =
            desk.held.iter().filter(|held| desk.holds(held.slot, held.round)).collect();
        held.sort_unstable();
        held.into_iter().map(|held| {
            let wait = (held.due as u64).wrapping_sub(held.round);
            let expires_first =
                !desk.by_clock && self.rules.expiry_is_stated && wait > self.rules.expire_rows;
            let y = desk.timely_label(held).filter(|_| !expires_first);
            (held.slot as usize, y.or(self.rules.expire_label), y.is_none())
        })
    }

    /// Counts a desk into the summary, and gives its accounts and tallies after the held labels.
    fn close_books(
        &self,
        desk: &Desk,
        summary: &mut Summary,
        history: &mut History,
    ) -> (Vec<Account>, Vec<Tally>) {
        let terms = self.rules.terms;
        let mut accounts: Vec<Account> =
            desk.accounts().map(|(_, account)| account.clone()).collect();
        let mut tallies = desk.tallies.clone();
        let mut closed = 0;
        for (slot, y, late) in self.outcomes(desk) {
            let ticket = &desk.tickets[slot];
            let account = &mut accounts[ticket.account as usize];
            match y {
                Some(y) => {
                    let losses = account.settle(terms, &ticket.stake, y);
                    contest::score(&mut tallies, terms.loss, &ticket.stake, y, losses.baseline);
                    history.record(&[Score::new(terms.loss, &ticket.stake, y, losses, desk.clock)]);
                }
                None => account.budget.release(ticket.stake.risk),
            }
            closed += 1;
            summary.expired += u64::from(late);
            summary.late_labels += u64::from(late);
        }
        summary.held_back += closed;
        summary.rows += desk.counts.rows;
        summary.pending += (desk.pending() as u64).saturating_sub(closed);
        summary.guarded_rounds += desk.counts.guarded;
        summary.faulty_proposals += desk.counts.faulty;
        summary.expired += desk.counts.expired;
        summary.late_labels += desk.counts.late + (desk.held.len() as u64 - closed);
        (accounts, tallies)
    }
}
