//! The JSON Schema of each body.

use noworse::{LearnerKind, LossKind, MAX_CHALLENGERS, MAX_CLASSES, Options, tuner};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::wire::MAX_TEXT;

/// A property's name, its schema and its description. A name that ends in `!` is required.
type Property = (&'static str, Value, &'static str);

pub fn named(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

/// The schema of one JSON type, or of any among several with spaces between them.
fn is(types: &str) -> Value {
    match types.split(' ').collect::<Vec<_>>().as_slice() {
        [one] => json!({"type": one}),
        several => json!({"type": several}),
    }
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn map(values: Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}

fn one_of(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}

/// An object in a reply, to which later releases may add.
fn open(properties: impl IntoIterator<Item = Property>) -> Value {
    let (mut schemas, mut required) = (Map::new(), Vec::new());
    for (name, mut schema, description) in properties {
        required.extend(name.strip_suffix('!'));
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        schemas.insert(name.trim_end_matches('!').to_owned(), schema);
    }
    json!({"type": "object", "properties": schemas, "required": required})
}

/// An object in a request, which may have no other fields.
fn closed(properties: impl IntoIterator<Item = Property>) -> Value {
    let mut object = open(properties);
    object["additionalProperties"] = false.into();
    object
}

/// Copies the engine's defaults into the schemas of the options that are not required.
fn with_defaults(mut options: Value, defaults: &impl Serialize) -> Value {
    let required = options["required"].as_array().cloned().unwrap_or_default();
    for (name, default) in json!(defaults).as_object().into_iter().flatten() {
        if let Some(schema) = options["properties"].get_mut(name)
            && !default.is_null()
            && !required.iter().any(|required| required == name)
        {
            schema["default"] = default.clone();
        }
    }
    options
}

#[rustfmt::skip]
fn question(id: &'static str) -> Value {
    let challenger = || json!({"anyOf": [named("Point"), is("null")]});
    let mut challengers = json!({"anyOf": [list(challenger()), map(challenger())]});
    challengers["anyOf"][0]["maxItems"] = MAX_CHALLENGERS.into();
    closed([
        (id, named("Id"), ""),
        ("baseline", named("Point"), "The existing model's prediction, in every row or in none."),
        ("features", is("object"), "Numbers, strings, booleans and nulls by name. Nested values get names such as user.age."),
        ("challengers", challengers, "Other models' predictions, in order or by name."),
        ("weight", json!({"type": "number", "minimum": 0, "default": 1}), ""),
        ("segment", named("Id"), "The promise is kept for each segment by itself."),
        ("key", named("Id"), "Each key has its own learner, promise and ids."),
        ("time", is("string number"), "The time of the outcome, from which its label is awaited."),
        ("issue_time", is("string number"), "The time at which the prediction is made."),
    ])
}

#[rustfmt::skip]
fn model_options() -> Value {
    let names = || list(is("string"));
    let options = closed([
        ("loss!", one_of(LossKind::NAMES), "The loss that the promise is about."),
        ("alpha", json!({"type": "number", "minimum": 0}), "The share by which the loss may exceed the baseline's."),
        ("allowance", json!({"type": "number", "minimum": 0}), "Extra loss that each key or segment may spend."),
        ("label_range", is("string array"), "Where labels lie, as \"LO:HI\" or [LO, HI]. An end may be empty or null."),
        ("max_budget", is("number"), "A cap on savings."),
        ("quantile", is("number"), "The level of the quantile loss."),
        ("huber_threshold", is("number"), "Where Huber's loss turns linear."),
        ("classes", json!({"type": "array", "items": is("string"), "maxItems": MAX_CLASSES}), "Under softmax, the classes in the order of a prediction."),
        ("positive", is("string"), "The label that means 1 under logistic loss."),
        ("negative", is("string"), "The label that means 0 beside it."),
        ("prediction_range", is("string array"), "Where proposals are kept, written as label_range is."),
        ("baseline_logit", is("boolean"), "Whether baselines and challengers are log-odds."),
        ("challengers", names(), "The challengers' names."),
        ("learner", one_of(LearnerKind::NAMES), "What proposes the corrections."),
        ("table_bits", is("integer"), "The learner's table has at most 2 to this power entries."),
        ("expire_after", is("integer string"), "A number of later predictions, or a duration such as \"24h\"."),
        ("expire_label", is("number string boolean"), "The label that settles an expired prediction."),
        ("delay", is("integer string"), "The delay that replays of a downloaded copy assume."),
        ("numeric", names(), "Features that are numbers, even in quotes."),
        ("categorical", names(), "Features that are categories, even if they are numbers."),
        ("text", names(), "Features that are split into words."),
        ("ignore", names(), "Features to leave out."),
        ("cross", names(), "Pairs A:B whose interaction is a feature."),
        ("time", is("string"), "The feature that holds the time."),
        ("segment", is("string"), "The feature that holds the segment."),
        ("key", is("string"), "The feature that holds the key."),
        ("weight", is("string"), "The feature that holds the weight."),
    ]);
    with_defaults(options, &Options::default())
}

#[rustfmt::skip]
fn tuner_options() -> Value {
    let parameter = closed([
        ("default!", is("number boolean"), "The value in use today."),
        ("min", is("number"), ""),
        ("max", is("number"), ""),
        ("log", is("boolean"), "Whether ratios matter rather than differences."),
        ("integer", is("boolean"), "Whether only whole numbers are allowed."),
    ]);
    let options = closed([
        ("space!", map(parameter), "The parameters by name."),
        ("max_loss!", is("number"), "The most that one round can cost."),
        ("alpha", is("number"), "The share by which the loss may exceed the default's."),
        ("allowance", is("number"), "Loss that may be spent before any is saved."),
        ("guard", one_of(&["probable", "certain"]), "The certain guard needs baseline_loss in each round."),
        ("delta", is("number"), "The chance that the probable guard's promise fails."),
        ("min_baseline_loss", is("number"), "For the certain guard: the default's least loss."),
        ("lipschitz", is("number"), "For the certain guard: how fast the loss can grow with the distance."),
        ("noise", is("number"), "With lipschitz: what a trial may cost on top of that."),
        ("learner", one_of(&["newton", "convex_bandit"]), ""),
        ("horizon", is("integer"), "The trials that the convex bandit plans for."),
        ("seed", json!({"type": "integer", "minimum": 0}), ""),
    ]);
    with_defaults(options, &tuner::Options::new(1.0))
}

#[rustfmt::skip]
pub fn all() -> Value {
    let (number, count, flag, text) = (|| is("number"), || is("integer"), || is("boolean"), || is("string"));
    let (echo, numbers) = (|| is("string number null"), || json!({"anyOf": [number(), list(number())]}));
    let error = || [
        ("error!", text(), "What is wrong."),
        ("code!", text(), "Its kind, such as invalid, unknown_id or expired."),
        ("field", text(), "The field at fault."),
    ];
    json!({
        "Id": {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_TEXT, "description": "7 and \"7\" are the same."},
        "Point": {"anyOf": [number(), list(number()), map(number())], "description": "A number; under softmax, one for each class, in order or by name."},
        "Question": question("id!"),
        "Preview": question("id"),
        "Answer": open([
            ("id!", echo(), ""),
            ("prediction!", numbers(), "What to serve; under softmax, one probability a class."),
            ("baseline!", numbers(), "What it is judged against, on the same scale."),
            ("recorded!", flag(), "If false, nothing was reserved and no label is expected."),
        ]),
        "Label": closed([
            ("id!", named("Id"), ""),
            ("y!", is("number string boolean"), "The label; under softmax, the name of its class."),
            ("key", named("Id"), "The prediction's key, if it had one."),
            ("label_time", is("string number"), "When the label became known. An id's latest counts."),
            ("served", named("Point"), "What was really served: the prediction, or the baseline as it was given."),
        ]),
        "Outcome": open([("id!", echo(), ""), ("outcome!", one_of(&["settled", "late", "revised", "repeat"]), "")]),
        "Rejected": open([("id!", echo(), ""), ("outcome!", one_of(&["rejected"]), "")].into_iter().chain(error())),
        "Error": open(error()),
        "ModelOptions": model_options(),
        "ModelSummary": open([
            ("name!", text(), ""),
            ("rows!", count(), "Predictions made."),
            ("labelled!", count(), "Those that were settled."),
            ("pending!", count(), "Those that wait for a label."),
            ("expired!", count(), "Those that expired."),
            ("late_labels!", count(), "Labels that came after expiry."),
            ("revised_labels!", count(), "Labels that replaced an earlier one."),
            ("refused_labels!", count(), "Labels that were sent and are not booked."),
            ("loss_name!", one_of(LossKind::NAMES), ""),
            ("alpha!", number(), ""),
            ("allowance!", number(), "The total over all keys and segments."),
            ("loss!", number(), "The weighted sum of the predictions' losses."),
            ("baseline_loss!", number(), "The same for the baseline."),
            ("unguarded_loss!", number(), "The same for the proposals, before the guard."),
            ("ratio!", is("number null"), "loss over baseline_loss."),
            ("budget!", number(), "The promise's right side minus its left."),
            ("min_budget!", number(), "The lowest budget so far."),
            ("reserved!", number(), "The budget that pending predictions hold."),
            ("overdue!", flag(), "Whether overdue predictions hold most of it."),
            ("violations!", count(), "Labels after which the promise was broken."),
            ("guarded_rounds!", count(), "Predictions that the guard held back."),
            ("shadow!", flag(), "Whether the baseline is served."),
            ("groups!", list(is("object")), "The worst keys or segments."),
            ("challengers!", list(is("object")), "Each challenger against the baseline."),
            ("options!", is("object"), ""),
        ]),
        "Shadow": closed([("shadow!", flag(), "")]),
        "Models": open([("models!", list(text()), "")]),
        "TunerOptions": tuner_options(),
        "TunerSummary": open([
            ("name!", text(), ""),
            ("rounds!", count(), "Rounds told."),
            ("trials!", count(), "Those that left the default."),
            ("pending!", is("integer null"), "The open round."),
            ("frozen!", flag(), ""),
            ("recommended!", map(is("number boolean")), "The best settings found."),
            ("verdict!", text(), "Whether they are proven better."),
            ("loss!", number(), ""),
            ("baseline_loss!", number(), ""),
            ("budget!", number(), ""),
            ("violations!", count(), ""),
        ]),
        "Trial": open([
            ("id!", is("integer null"), "The round; null if it was not recorded."),
            ("params!", map(is("number boolean")), "The settings to run."),
            ("is_default!", flag(), ""),
            ("recorded!", flag(), ""),
        ]),
        "Report": closed([
            ("id!", json!({"type": "integer", "minimum": 1}), ""),
            ("loss!", is("number null"), "Null if the round failed."),
            ("baseline_loss", is("number null"), "Under the certain guard, the default's loss in this round."),
        ]),
        "Told": open([
            ("id!", count(), ""),
            ("loss!", number(), "What was charged."),
            ("failed!", flag(), ""),
            ("out_of_bounds!", flag(), ""),
            ("repeated!", flag(), ""),
        ]),
        "Frozen": closed([("frozen!", flag(), "")]),
        "Tuners": open([("tuners!", list(text()), "")]),
        "Deleted": open([("deleted!", text(), "")]),
        "Health": open([
            ("status!", one_of(&["ok", "degraded"]), ""),
            ("recording", flag(), "Whether the disk takes changes."),
            ("problems", list(text()), "Empty without the token."),
        ]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn undocumented(schema: &Value, options: &impl Serialize) -> Vec<String> {
        let names = json!(options).as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        names.into_iter().filter(|name| schema["properties"].get(name).is_none()).collect()
    }

    #[test]
    fn every_option_that_the_service_takes_is_documented() {
        assert_eq!(undocumented(&model_options(), &Options::default()), ["baseline_rows"]);
        assert_eq!(undocumented(&tuner_options(), &tuner::Options::new(1.0)), [""; 0]);
    }
}
