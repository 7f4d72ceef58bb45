//! Fits a model and an input to each other: makes the model if there is none, and fixes the roles.

use noworse::{Error, LossKind, Span};

use super::Watcher;
use super::notes::{describe, note_unused};
use crate::input::Input;
use crate::rows::{Purpose, Shown, feature_columns, guess_loss, names_in};
use crate::schema::{Kind, class_columns};
use crate::sheet::{Cell, Decimal, Sheet, same_name};
use crate::sparse::Lines;
use crate::{ModelFile, Result, Settings};

/// The names that the settings or the saved model expect in a header.
pub(super) fn wanted_names<'a>(
    settings: &'a Settings,
    file: Option<&'a ModelFile>,
) -> Vec<&'a str> {
    let saved = file.map(|file| file.schema.roles.wanted()).unwrap_or_default();
    [settings.roles.wanted(), saved].concat()
}

/// The first labels of a table.
pub(super) fn first_labels(sheet: &Sheet, settings: &Settings) -> Result<Shown> {
    let column = sheet.find(settings.roles.target.as_deref().ok_or_else(|| no_target(sheet))?)?;
    Ok(Shown::new(sheet.first_cells(column), sheet.decimal(column)))
}

fn no_target(sheet: &Sheet) -> crate::Error {
    sheet.place().error(format_args!(
        "name the label's column with --target; {}",
        crate::error::listing(sheet.columns())
    ))
}

/// A model for a replay. Unless the settings name the loss, the first labels choose it: those in
/// `log` if there is a separate one, and else the input's.
pub(super) fn new_model(
    settings: &Settings,
    input: &Input,
    log: Option<&Sheet>,
    watcher: &mut dyn Watcher,
) -> Result<ModelFile> {
    let (shown, place, one_baseline) = match (log, input) {
        (Some(sheet), _) => {
            (first_labels(sheet, settings)?, sheet.place(), settings.roles.baseline.is_some())
        }
        (None, Input::Table(sheet)) => {
            (first_labels(sheet, settings)?, sheet.place(), settings.roles.baseline.is_some())
        }
        (None, Input::Sparse(lines)) => {
            let survey = lines.survey();
            if let Some(fault) = lines.first_fault().filter(|_| !settings.skip_bad_rows) {
                return Err(fault);
            }
            let labels = survey.labels.iter().map(|label| Cell::from(label.as_str()));
            (Shown::new(labels, Decimal::Point), lines.place(), survey.has_baseline)
        }
    };
    let loss = match settings.loss() {
        Some(loss) => loss,
        None => {
            let loss = guess_loss(&shown, one_baseline).map_err(|why| place.clone().error(why))?;
            watcher.note(&format!("Loss: {loss}, chosen from the first labels (--loss sets it)."));
            loss
        }
    };
    let file = settings.model_for(loss, || shown.classes()).map_err(|error| match error {
        Error::Limit { .. } | Error::Option { .. }
            if loss == LossKind::Softmax && !settings.gives("classes") =>
        {
            crate::Place { column: settings.roles.target.clone(), ..place }.error(error)
        }
        other => other.into(),
    })?;
    Ok(file)
}

/// Fixes the model's schema from its first input, and checks a later one against it.
pub(super) fn fit(
    settings: &Settings,
    file: &mut ModelFile,
    input: &Input,
    purpose: Purpose,
    watcher: &mut dyn Watcher,
) -> Result<()> {
    match input {
        Input::Table(sheet) => fit_table(settings, file, sheet, purpose, watcher),
        Input::Sparse(lines) => fit_lines(settings, file, lines),
    }
}

fn fit_table(
    settings: &Settings,
    file: &mut ModelFile,
    sheet: &Sheet,
    purpose: Purpose,
    watcher: &mut dyn Watcher,
) -> Result<()> {
    // A role that an earlier run gave, and that this table has no column for, lapses.
    if settings.roles.issue_time.is_none()
        && let Some(name) =
            file.schema.roles.issue_time.take_if(|name| sheet.position(name).is_none())
        && purpose != Purpose::Predict
    {
        let lacks = format!(
            "the model took its issue times from the column {name:?}, which this table lacks"
        );
        if needs_issue_times(file) {
            let fix = "they say when labels arrive, so add it or name another with --issue-time";
            return Err(sheet.header_place().error(format_args!("{lacks}; {fix}")));
        }
        watcher.note(&format!("{}: {lacks}, so each row is predicted in its turn.", sheet.place()));
    }
    let (roles, options) = (&mut file.schema.roles, file.model.options());
    if purpose == Purpose::Replay
        && settings.roles.id.is_empty()
        && names_in(sheet, &roles.id, true).is_err()
    {
        roles.id.clear();
    }
    if purpose == Purpose::Replay && roles.target.is_none() {
        return Err(no_target(sheet));
    }
    check_clock(settings, file, purpose)?;
    let (schema, roles) = (&file.schema, &file.schema.roles);
    let mut taken =
        names_in(sheet, &settings.roles.ignore, schema.columns.is_none() && !sheet.is_loose())?;
    for names in [&roles.id[..], &roles.key, &roles.ignore] {
        taken.extend(names_in(sheet, names, false)?);
    }
    let mut named: Vec<&str> = [
        &roles.target,
        &roles.weight,
        &roles.time,
        &roles.issue_time,
        &roles.label_time,
        &roles.segment,
    ]
    .into_iter()
    .flatten()
    .map(String::as_str)
    .collect();
    for spec in roles.baseline.iter().chain(&options.challengers) {
        let columns = class_columns(spec, &options.classes)?;
        columns.iter().try_for_each(|name| sheet.find(name).map(drop))?;
        named.extend(columns);
    }
    let inputs = named[usize::from(roles.target.is_some())..].iter().copied();
    let crossed = roles.crosses().flat_map(|(_, sides)| sides);
    let inputs = inputs.chain(crossed).filter_map(|name| sheet.position(name));
    let stated = [&roles.numeric, &roles.categorical, &roles.text]
        .map(|names| names_in(sheet, names, false).unwrap_or_default());
    let target = roles.target.as_deref().and_then(|name| sheet.position(name));
    let leak = inputs.chain(stated.concat()).find(|&column| Some(column) == target);
    if let Some(column) = leak {
        return Err(sheet
            .header_place()
            .column(&sheet.columns()[column])
            .error("the label cannot also be an input: it is not known when predicting"));
    }
    taken.extend(named.iter().filter_map(|name| sheet.position(name)));
    let mut names: Vec<String> = taken
        .iter()
        .map(|&column| sheet.columns()[column].clone())
        .chain(named.into_iter().map(str::to_owned))
        .collect();
    let fresh =
        schema.columns.is_none().then(|| feature_columns(sheet, roles, &taken)).transpose()?;
    let schema = &mut file.schema;
    names.append(&mut schema.taken);
    names.sort();
    names.dedup();
    schema.taken = names;
    match fresh {
        Some(columns) => {
            schema.columns = Some(columns);
            watcher.note(&describe(file));
        }
        None => note_unused(sheet, file, watcher),
    }
    drop_outcomes(file, watcher)
}

/// A label that was in the table which made the model, under no role, must not stay a feature.
pub(super) fn drop_outcomes(file: &mut ModelFile, watcher: &mut dyn Watcher) -> Result<()> {
    let crate::Schema { roles, columns, taken, .. } = &mut file.schema;
    for column in columns.iter_mut().flat_map(|columns| {
        columns.extract_if(.., |column| roles.is_outcome(&column.name)).collect::<Vec<_>>()
    }) {
        if column.kind != Kind::Either {
            if file.model.has_replayed() || file.model.summary().labelled > 0 {
                return Err(Error::option(
                    "target",
                    "a column that the model has not learned from as a feature",
                    column.name,
                )
                .into());
            }
            watcher.note(&format!(
                "The column {:?} is the outcome, so it is no longer a feature.",
                column.name
            ));
        }
        taken.push(column.name);
    }
    Ok(())
}

/// Whether a replay cannot go on scheduling its labels without issue times.
fn needs_issue_times(file: &ModelFile) -> bool {
    let (roles, delay) = (&file.schema.roles, file.model.options().delay);
    let by_clock = roles.label_time.is_some() || matches!(delay, Span::Time(_));
    match roles.time {
        None => by_clock,
        Some(_) => !by_clock && delay.is_zero() && !file.model.held_back().is_empty(),
    }
}

/// A replay that has times must be told when labels come, and durations need times.
fn check_clock(settings: &Settings, file: &ModelFile, purpose: Purpose) -> Result<()> {
    let (roles, options) = (&file.schema.roles, file.model.options());
    let has_clock = roles.time.is_some() || roles.issue_time.is_some();
    let replays = purpose != Purpose::Predict;
    let is_told = settings.gives("delay")
        || roles.label_time.is_some()
        || file.model.has_replayed()
        || !options.delay.is_zero();
    let message = if replays && has_clock && !is_told {
        "a replay with --time must be told when labels arrive, or it may look ahead: \
         give --delay (a number of rows, a duration such as 24h, or 0) or --label-time"
    } else if replays && roles.label_time.is_some() && !options.delay.is_zero() {
        "--delay and --label-time both say when labels arrive; give one"
    } else if !has_clock
        && replays
        && (roles.label_time.is_some() || matches!(options.delay, Span::Time(_)))
    {
        "--label-time and a --delay that is a duration need --time or --issue-time"
    } else if !has_clock
        && settings.gives("expire_after")
        && matches!(options.expire_after, Some(Span::Time(_)))
    {
        "an --expire-after that is a duration needs --time or --issue-time"
    } else {
        return Ok(());
    };
    Err(Error::State(message.to_owned()).into())
}

fn fit_lines(settings: &Settings, file: &mut ModelFile, lines: &Lines) -> Result<()> {
    let (roles, given) = (&file.schema.roles, &settings.roles);
    let is_tag = |id: &[String]| lines.is_vw() && matches!(id, [name] if same_name(name, "tag"));
    let refused = [
        ("--baseline", given.baseline.is_some()),
        ("--weight", given.weight.is_some()),
        ("--challenger", !file.model.options().challengers.is_empty()),
        (
            "--time",
            roles.time.is_some() || given.issue_time.is_some() || given.label_time.is_some(),
        ),
        ("--key", !roles.key.is_empty()),
        ("--segment", roles.segment.is_some()),
        (
            "--text, --numeric or --categorical",
            !(given.text.is_empty() && given.numeric.is_empty() && given.categorical.is_empty()),
        ),
        ("--id, other than `--id tag` for VW text,", !(roles.id.is_empty() || is_tag(&roles.id))),
        (
            "--ignore or --cross",
            !(lines.is_vw() || given.ignore.is_empty() && given.cross.is_empty()),
        ),
    ];
    if let Some((option, _)) = refused.into_iter().find(|(_, used)| *used) {
        return Err(lines
            .place()
            .error(format_args!("{option} names columns, and this format has none")));
    }
    check_clock(settings, file, Purpose::Replay)?;
    file.schema.dense.get_or_insert_with(|| lines.survey().dense);
    Ok(())
}
