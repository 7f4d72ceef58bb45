//! Why an experiment could not run.

use std::path::PathBuf;

use crate::Corpus;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an experiment could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting or a value was refused.
    #[error(transparent)]
    Engine(#[from] noworse::Error),
    /// The data is not where it was looked for.
    #[error(
        "no data for this experiment at \"{}\". It needs {}. Give that file, or a folder that holds \
         it as {}, with --data",
        path.display(), corpus.source(), corpus.file_name()
    )]
    Missing {
        /// What was wanted.
        corpus: Corpus,
        /// Where it was looked for.
        path: PathBuf,
    },
    /// The file cannot be read, or holds something else.
    #[error("{cause}. This experiment needs {}", corpus.source())]
    Unsuitable {
        /// What was wanted.
        corpus: Corpus,
        /// What is wrong, and where.
        cause: noworse_io::Error,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_quoted() {
        let error = Error::Missing { corpus: Corpus::Imdb, path: ".".into() };
        assert!(error.to_string().contains("at \".\". It needs"));
    }
}
