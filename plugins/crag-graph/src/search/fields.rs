//! Where a term can be found, and how much that says about a definition.

/// A posting has a bit for each of the first four.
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
    /// In the order of the fields.
    const WEIGHTS: [f32; 8] = [0.75, 0.4, 0.4, 0.35, 0.4, 0.3, 0.45, 0.4];

    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// How well each field matches one concept, from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Evidence([f32; Field::WEIGHTS.len()]);

impl Evidence {
    pub fn add(&mut self, field: Field, share: f32) {
        self.0[field as usize] = self.0[field as usize].max(share);
    }

    /// Each field removes part of the doubt that is left, so no one word can outweigh the others.
    pub fn strength(&self) -> f32 {
        let doubts = self.0.iter().zip(Field::WEIGHTS).map(|(share, weight)| 1.0 - share * weight);
        1.0 - doubts.product::<f32>()
    }
}
