//! Reading other tools' refs.
