//! The stored formats, pinned by the `.golden` files here, and the log on a real sled folder.

mod chunks;
mod codec;
mod conflicts;
mod disk;
mod folder;
mod format_1;
mod goldens;
mod indexes;
mod layout;
mod mirror;
mod older;
mod properties;
mod queues;
mod write_buffer;
