//! What clients do with a model.

use std::sync::Arc;

use noworse::{Error, Label, Learned, Prediction};
use noworse_io::{ModelFile, store};
use tokio::task::block_in_place;

use super::record::Draft;
use super::state::State;
use super::{Hosted, aside};
use crate::Limits;
use crate::fault::{Code, Fault, Served, contained};
use crate::wire::{Labels, Question, Questions};

/// The answer to one row.
pub struct Answer {
    prediction: Prediction,
    source: Source,
}

#[derive(PartialEq)]
enum Source {
    Recorded,
    Preview,
    Fallback,
}

impl Answer {
    pub fn values(&self) -> &[f64] {
        if self.source == Source::Fallback { self.baseline() } else { self.prediction.values() }
    }

    pub fn baseline(&self) -> &[f64] {
        self.prediction.baseline()
    }

    pub fn is_recorded(&self) -> bool {
        self.source == Source::Recorded
    }

    fn recorded(prediction: Prediction) -> Self {
        Self { prediction, source: Source::Recorded }
    }

    fn unrecorded(file: &ModelFile, question: &Question<'_>, source: Source) -> Served<Self> {
        let names = question.names_in(file);
        Ok(Self { prediction: file.model.preview(&question.named(&names).request())?, source })
    }
}

impl Hosted {
    /// Predicts each row. If that cannot be recorded, new rows get their baselines.
    pub async fn predict(
        self: &Arc<Self>,
        questions: &Questions<'_>,
    ) -> Served<Vec<Served<Answer>>> {
        let limits = &self.site.config.limits;
        let answers = self.change(questions.is_long(), |state, draft| {
            state.file.note_names(questions.names());
            draft.reserve(questions.body_bytes);
            let mut is_full = false;
            questions.each(|question| {
                let names = question.names_in(&state.file);
                let question = question.named(&names);
                let repeat = state.check_room(&question, limits, &mut is_full)?;
                repeat.map_or_else(|| state.predict(&question, draft), Ok).map(Answer::recorded)
            })
        });
        match answers.await {
            Err(Fault { code: Code::Unavailable, .. }) => self.fall_back(questions).await,
            answers => answers,
        }
    }

    /// The baseline can never break the promise, so it needs no reservation.
    async fn fall_back(self: &Arc<Self>, questions: &Questions<'_>) -> Served<Vec<Served<Answer>>> {
        let long = questions.is_long();
        let baseline = |file: &ModelFile, question: &Question<'_>| {
            Answer::unrecorded(file, question, Source::Fallback)
        };
        let answers = self.look(long, |file| {
            questions.each(|question| {
                let names = question.names_in(file);
                let question = question.named(&names);
                match file.model.first_answer(question.id, &question.request())? {
                    Some(first) => Ok(Answer::recorded(first)),
                    None => baseline(file, &question),
                }
            })
        });
        let answers = match answers.await {
            Ok(answers) => answers,
            // The disk cannot even be read, so no answer in memory is known to be recorded.
            Err(_) => {
                let file = &self.state.lock().await.file;
                aside(long, || contained(|| questions.each(|row| baseline(file, &row))))?
            }
        };
        let unrecorded = answers.iter().flatten().filter(|answer| !answer.is_recorded());
        self.unrecorded.inc_by(unrecorded.count() as u64);
        Ok(answers)
    }

    pub async fn preview(
        self: &Arc<Self>,
        questions: &Questions<'_>,
    ) -> Served<Vec<Served<Answer>>> {
        self.look(questions.is_long(), |file| {
            questions.each(|question| Answer::unrecorded(file, &question, Source::Preview))
        })
        .await
    }

    pub async fn learn(self: &Arc<Self>, labels: &Labels<'_>) -> Served<Vec<Served<Learned>>> {
        self.change(labels.is_long(), |state, draft| {
            labels.each(|label| {
                let [key, id] = &state.file.address_for(label.key.into(), label.id.into());
                let label = Label { key, id, ..label };
                let learned = state.file.model.settle(&label);
                // A label that came too late is refused, but counted.
                if matches!(learned, Ok(Learned::Settled) | Err(Error::Expired(_))) {
                    draft.label(&label);
                }
                Ok(learned?)
            })
        })
        .await
    }

    pub async fn set_shadow(self: &Arc<Self>, shadow: bool) -> Served<()> {
        self.change(false, |state, draft| {
            state.file.model.set_shadow(shadow);
            draft.shadow(shadow);
        })
        .await
    }

    /// The model file.
    pub async fn download(self: &Arc<Self>) -> Served<Vec<u8>> {
        let _only_copy = self.site.copying.lock().await;
        let copy = self.read(Clone::clone).await?;
        block_in_place(move || contained(move || store::to_bytes(&copy)))
    }
}

impl State {
    fn predict(&mut self, question: &Question<'_>, draft: &mut Draft) -> Served<Prediction> {
        let request = question.request().time(Some(self.now));
        let opens_segment = self.lacks_segment(question);
        let prediction = self.file.model.predict(question.id, &request)?;
        if !prediction.is_repeat() {
            draft.prediction(question, prediction.values());
            self.pending += 1;
            self.segments += usize::from(opens_segment);
        }
        Ok(prediction)
    }

    fn lacks_segment(&self, &Question { key, segment, .. }: &Question<'_>) -> bool {
        !segment.is_empty() && !self.file.model.has_segment(key, segment)
    }

    /// Refuses a row past a limit. A repeat takes no room, so there it gives the first answer.
    fn check_room(
        &mut self,
        question: &Question<'_>,
        limits: &Limits,
        is_full: &mut bool,
    ) -> Served<Option<Prediction>> {
        let model = &self.file.model;
        if model.keys() >= limits.keys && !model.has_key(question.key) {
            return Err(Fault::limit("keys in this model", limits.keys, "--max-keys").at("key"));
        }
        if self.segments >= limits.segments && self.lacks_segment(question) {
            let fault = Fault::limit("segments in this model", limits.segments, "--max-segments");
            return Err(fault.at("segment"));
        }
        if self.pending >= limits.pending && !*is_full {
            self.pending = model.pending();
            *is_full = self.pending >= limits.pending;
        }
        if !*is_full {
            return Ok(None);
        }
        let first = model.first_answer(question.id, &question.request())?;
        let refusal = || Fault::limit("pending predictions", limits.pending, "--max-pending");
        first.map(Some).ok_or_else(refusal)
    }
}
