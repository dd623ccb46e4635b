//! Storing the values that `store/local/cache.rs` lists.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{View, from_json, to_json};
use crate::error::Result;
use crate::store::local::cache::Key;

impl View<'_> {
    pub fn cached<T: DeserializeOwned>(&self, key: &Key<T>) -> Result<Option<T>> {
        let sql = "SELECT json FROM caches WHERE key = ?";
        self.one(sql, [key.name()], |row| from_json(row.get_ref(0)?.as_bytes()?))
    }

    pub fn cache<T: Serialize>(&self, key: &Key<T>, value: &T) -> Result<()> {
        self.run("INSERT OR REPLACE INTO caches VALUES (?, ?)", (key.name(), to_json(value)?))
            .map(drop)
    }

    pub fn forget<T>(&self, key: &Key<T>) -> Result<()> {
        self.run("DELETE FROM caches WHERE key = ?", [key.name()]).map(drop)
    }
}
