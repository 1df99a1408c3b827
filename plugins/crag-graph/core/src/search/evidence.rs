//! Combines a concept's matches in several fields into one score.

use crate::index::terms::Field;

/// The weight of each [`Field`], in the order of its variants.
const WEIGHTS: [f32; 8] = [0.75, 0.4, 0.4, 0.35, 0.4, 0.3, 0.45, 0.4];

/// How well each field matches one concept, from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Evidence([f32; WEIGHTS.len()]);

impl Evidence {
    pub fn add(&mut self, field: Field, share: f32) {
        self.0[field as usize] = self.0[field as usize].max(share);
    }

    /// Combines the fields as a noisy-OR. The result is below 1, so no one word can outweigh the
    /// others.
    pub fn strength(&self) -> f32 {
        let doubts = self.0.iter().zip(WEIGHTS).map(|(share, weight)| 1.0 - share * weight);
        1.0 - doubts.product::<f32>()
    }
}
