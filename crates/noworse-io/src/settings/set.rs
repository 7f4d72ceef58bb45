//! Changes the terms of a saved model, by the names that all interfaces share.

use noworse::{Error, Options, Result};
use serde_json::Value;

use super::{Object, Settings, decode, object};
use crate::ModelFile;

impl ModelFile {
    /// Changes the options in `changes` from now on, as [`noworse::Model::set`] does, and `shadow`.
    /// Null or `"none"` takes an option back to its default. After an error nothing has changed.
    pub fn set(&mut self, mut changes: Object) -> Result<()> {
        if let Some(name) = changes
            .keys()
            .find(|name| *name != "shadow" && !Options::CHANGEABLE.contains(&name.as_str()))
        {
            let allowed = format_args!(
                "left as it is: only {} and shadow can change",
                Options::CHANGEABLE.join(", ")
            );
            return Err(Error::option(name, allowed, "given"));
        }
        let (mut options, defaults) = (object(self.model.options()), object(&Options::default()));
        changes.retain(|name, value| {
            let is_reset = value.is_null()
                || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("none"));
            if let Some(default) = defaults.get(name).filter(|_| is_reset) {
                options.insert(name.clone(), default.clone());
            }
            !is_reset
        });
        let (settings, mut schema) = (Settings::new(changes)?, self.schema.clone());
        let expire_label = settings.expire_label(self.model.options(), &mut schema)?;
        options.extend(settings.options);
        options.extend(expire_label.map(|y| ("expire_label".to_owned(), Value::from(y))));
        self.model.set(&decode(&options)?)?;
        settings.shadow.into_iter().for_each(|shadow| self.model.set_shadow(shadow));
        self.schema = schema;
        Ok(())
    }
}
