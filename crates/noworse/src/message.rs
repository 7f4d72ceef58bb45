//! Messages that name options, which each interface spells in its own way.

use std::fmt::Display;

/// How an interface spells the names of options.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// `--label-range`, for the command.
    Flags,
    /// `` `label_range` ``, for Python and the service.
    Keywords,
}

impl Spelling {
    /// The option that is called `name` in [`Options`](crate::Options).
    pub fn option(self, name: &str) -> String {
        match (self, name) {
            (Self::Flags, "challengers") => "--challenger".to_owned(),
            (Self::Flags, _) => format!("--{}", name.replace('_', "-")),
            (Self::Keywords, _) => format!("`{name}`"),
        }
    }
}

/// Text with the names of options in it. [`message!`](crate::message) builds one.
///
/// ```
/// use noworse::{Spelling, message};
///
/// let advice = message!("give ", [label_range], " or an alpha above ", 0.01);
/// assert_eq!(advice.spelled(Spelling::Flags), "give --label-range or an alpha above 0.01");
/// assert_eq!(advice.spelled(Spelling::Keywords), "give `label_range` or an alpha above 0.01");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Option(&'static str),
}

impl Message {
    /// The name of an option by itself.
    pub fn option(name: &'static str) -> Self {
        Self(vec![Part::Option(name)])
    }

    /// Adds to its end.
    pub fn push(&mut self, more: impl Into<Self>) {
        self.0.extend(more.into().0);
    }

    /// Its text for one interface.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Option(name) => spelling.option(name),
        };
        self.0.iter().map(text).collect()
    }
}

impl<T: Display> From<T> for Message {
    fn from(text: T) -> Self {
        Self(vec![Part::Text(text.to_string())])
    }
}

/// Joins text, other [`Message`]s, and options' names in square brackets.
#[macro_export]
macro_rules! message {
    ($($parts:tt)*) => {{
        let mut message = $crate::Message::default();
        $crate::message_parts!(message, $($parts)*);
        message
    }};
}

/// Adds each part of a [`message!`] in turn.
#[doc(hidden)]
#[macro_export]
macro_rules! message_parts {
    ($message:ident $(,)?) => {};
    ($message:ident, [$option:ident] $($rest:tt)*) => {
        $message.push($crate::Message::option(stringify!($option)));
        $crate::message_parts!($message $($rest)*);
    };
    ($message:ident, $part:expr $(, $($rest:tt)*)?) => {
        $message.push($part);
        $crate::message_parts!($message $(, $($rest)*)?);
    };
}
