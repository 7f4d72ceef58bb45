//! Replays a batch with many keys: rows are grouped by key, and the groups run in parallel.
//!
//! Grouping also keeps each key's state in the cache while its rows pass.

use rayon::prelude::*;

use super::Model;
use super::config::Config;
use super::examples::{Examples, Replayed, RowStatus};
use super::key::{KeyState, Scratch};
use super::replay::RUN;
use crate::Error;

/// About how many rows one parallel task gets.
const TASK_ROWS: usize = 4096;

/// Some keys, each with the indices of its rows.
type Task<'a> = Vec<(&'a mut KeyState, &'a [u32])>;

/// What a task made, in the order of its rows.
#[derive(Default)]
struct Done {
    /// Each row's status, with the lengths of the scores and the journal after it.
    statuses: Vec<(RowStatus, u32, u32)>,
    /// Each row's baseline, proposal, prediction and tolerance.
    values: Vec<f64>,
    errors: Vec<(usize, Error)>,
    scratch: Scratch,
}

pub(super) fn replay<E: Examples + ?Sized>(
    model: &mut Model,
    rows: &E,
    skip_bad_rows: bool,
    out: &mut Replayed,
) {
    let owners = find_keys(model, rows, skip_bad_rows, out);
    let (order, ends) = group(&owners, model.saved.keys.len());
    let mut tasks: Vec<Task<'_>> = Vec::new();
    let (mut start, mut room) = (0, 0);
    for (state, &end) in model.saved.keys.values_mut().zip(&ends) {
        let indices = &order[std::mem::replace(&mut start, end as usize)..end as usize];
        if indices.is_empty() {
            continue;
        }
        match tasks.last_mut().filter(|_| room > 0) {
            Some(task) => task.push((state, indices)),
            None => (_, room) = (tasks.push(vec![(state, indices)]), TASK_ROWS),
        }
        room = room.saturating_sub(indices.len());
    }
    let mut places = vec![None; owners.len()];
    for (task, keys) in tasks.iter().enumerate() {
        for (position, &index) in keys.iter().flat_map(|(_, indices)| *indices).enumerate() {
            places[index as usize] = Some((task as u32, position as u32));
        }
    }
    let (config, first_row, outputs) =
        (&model.config, out.first_row, model.config.terms.loss.outputs());
    let done: Vec<Done> = tasks
        .into_par_iter()
        .map(|task| run(task, config, rows, first_row, skip_bad_rows))
        .collect();

    // The history takes the scores in the order of the rows, whatever thread made them.
    for (index, (task, position)) in
        places.into_iter().enumerate().filter_map(|(i, place)| Some((i, place?)))
    {
        let (Done { statuses, values, scratch, .. }, position) =
            (&done[task as usize], position as usize);
        let (status, scores, journal) = &statuses[position];
        let before =
            position.checked_sub(1).map_or((0, 0), |last| (statuses[last].1, statuses[last].2));
        model
            .scratch
            .scores
            .extend_from_slice(&scratch.scores[before.0 as usize..*scores as usize]);
        if model.scratch.scores.len() >= RUN {
            model.record_scores(false);
        }
        model
            .scratch
            .journal
            .extend_from_slice(&scratch.journal[before.1 as usize..*journal as usize]);
        let values = &values[(3 * outputs + 1) * position..];
        let points = [0, 1, 2].map(|part| &values[part * outputs..][..outputs]);
        out.record_points(index, *status, points, values[3 * outputs]);
    }
    out.errors.extend(done.into_iter().flat_map(|done| done.errors));
    out.errors.sort_by_key(|(index, _)| *index);
}

/// Each row's key index, up to the first refusal unless those are skipped.
fn find_keys<E: Examples + ?Sized>(
    model: &mut Model,
    rows: &E,
    skip_bad_rows: bool,
    out: &mut Replayed,
) -> Vec<Option<u32>> {
    let mut owners = Vec::with_capacity(rows.count());
    let mut last = 0;
    for index in 0..rows.count() {
        let (key, state) = (rows.key(index), &model.saved.keys);
        // Rows mostly come key by key, or go round the keys in a fixed order.
        let near = [last + 1, last]
            .into_iter()
            .find(|&at| state.get_index(at).is_some_and(|(name, _)| name == key));
        match near
            .or_else(|| state.get_index_of(key))
            .map_or_else(|| model.admit_key(&rows.get(index)), Ok)
        {
            Ok(at) => {
                owners.push(Some(at as u32));
                last = at;
            }
            Err(error) => {
                out.errors.push((index, error));
                if !skip_bad_rows {
                    break;
                }
                owners.push(None);
            }
        }
    }
    owners
}

/// A counting sort: the rows' indices by key, and where each key's rows end.
fn group(owners: &[Option<u32>], state: usize) -> (Vec<u32>, Vec<u32>) {
    let mut next = vec![0u32; state];
    owners.iter().flatten().for_each(|&owner| next[owner as usize] += 1);
    let mut total = 0;
    for count in &mut next {
        total += std::mem::replace(count, total);
    }
    let mut order = vec![0; total as usize];
    for (index, owner) in owners.iter().enumerate().filter_map(|(i, owner)| Some((i, (*owner)?))) {
        order[next[owner as usize] as usize] = index as u32;
        next[owner as usize] += 1;
    }
    (order, next)
}

fn run<E: Examples + ?Sized>(
    task: Task<'_>,
    config: &Config,
    rows: &E,
    first_row: u64,
    skip_bad_rows: bool,
) -> Done {
    let (count, outputs): (usize, _) =
        (task.iter().map(|(_, indices)| indices.len()).sum(), config.terms.loss.outputs());
    let mut done = Done {
        statuses: Vec::with_capacity(count),
        values: Vec::with_capacity((3 * outputs + 1) * count),
        ..Done::default()
    };
    let Done { statuses, values, errors, scratch } = &mut done;
    scratch.scores.reserve(count);
    for (state, indices) in task {
        let refused = errors.len();
        for (position, &index) in indices.iter().enumerate() {
            // A key's rows lie far apart, so the next is fetched while this one is learned.
            indices
                .get(position + 1)
                .into_iter()
                .for_each(|&next| rows.row(next as usize).prefetch());
            let mut status = RowStatus::Refused;
            if skip_bad_rows || errors.len() == refused {
                match state.replay(
                    config,
                    &rows.get(index as usize),
                    first_row + u64::from(index),
                    scratch,
                ) {
                    Ok(met) => status = met,
                    Err(error) => errors.push((index as usize, error)),
                }
            }
            statuses.push((status, scratch.scores.len() as u32, scratch.journal.len() as u32));
            if status.is_answered() {
                let issued = &scratch.issued;
                values.extend(issued.points(config.terms.loss).into_iter().flatten());
                values.push(issued.tolerance);
            }
            values.resize((3 * outputs + 1) * statuses.len(), f64::NAN);
        }
    }
    done
}
