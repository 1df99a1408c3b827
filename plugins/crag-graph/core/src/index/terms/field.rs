//! The parts of a definition in which a search term can occur.

/// Where a term occurs. A posting has one bit for each field in [`Field::POSTED`].
#[derive(Clone, Copy)]
pub enum Field {
    Name,
    Owner,
    Comment,
    /// Its parameters and result, and the options that it is compiled under.
    Interface,
    /// The names that it uses.
    Body,
    Path,
    /// The other definitions of its file.
    Neighbours,
    /// All of its text.
    Source,
}

impl Field {
    pub const POSTED: [Self; 4] = [Self::Name, Self::Owner, Self::Comment, Self::Interface];

    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}
