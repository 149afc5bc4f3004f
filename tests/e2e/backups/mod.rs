//! Getting data out of a data folder and into another.

mod export;
mod refusals;
mod round_trip;
