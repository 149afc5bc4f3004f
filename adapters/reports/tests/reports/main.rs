//! Tests the crate through its interface, with short samples in the runners' formats.

mod cargo;
mod causes;
mod files;
mod go;
mod junit;
mod properties;
mod run;
mod scripts;
