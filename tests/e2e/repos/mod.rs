//! Repositories as teams have them.

mod conventions;
mod detection;
mod git;
mod glossaries;
mod instructions;
mod setup;
mod terminal;
