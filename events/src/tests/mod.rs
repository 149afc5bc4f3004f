//! The stored formats, pinned by the `.golden` files here, and the log on a real sled folder.

mod codec;
mod conflicts;
mod disk;
mod folder;
mod goldens;
mod indexes;
mod layout;
mod mirror;
mod properties;
mod queues;
