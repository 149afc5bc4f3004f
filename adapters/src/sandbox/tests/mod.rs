//! What needs no second process. The warden is tested through the binary, in `tests/e2e`, and
//! bubblewrap in `tests/peers`.

mod inference;
mod output;
mod public;
mod registry;
mod setbacks;
mod stage;
mod view;
