//! Short text that is appended to line after line.

const SHORT: usize = 32;

/// Copying a fixed size and dropping the surplus is faster than a copy of varying length.
#[derive(Clone, Debug)]
pub struct Snippet {
    head: [u8; SHORT],
    head_length: usize,
    rest: Vec<u8>,
}

impl Snippet {
    pub fn new(text: &[u8]) -> Self {
        let (start, rest) = text.split_at(text.len().min(SHORT));
        let mut head = [0; SHORT];
        head[..start.len()].copy_from_slice(start);
        Self { head, head_length: start.len(), rest: rest.to_vec() }
    }

    #[inline]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.head_length;
        out.extend_from_slice(&self.head);
        out.truncate(end);
        if !self.rest.is_empty() {
            out.extend_from_slice(&self.rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_of_any_length_is_appended_whole() {
        let text: Vec<u8> = (1..=100).collect();
        for length in 0..text.len() {
            let mut out = vec![0];
            Snippet::new(&text[..length]).append_to(&mut out);
            assert_eq!(out, [&[0], &text[..length]].concat());
        }
    }
}
