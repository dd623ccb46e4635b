//! Reading the whole log, for export and import.
