//! Damage to the log's files, which is repaired, and to single records, which is confined.

mod files;
mod records;
