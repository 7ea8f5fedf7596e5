// Instantiates collections and iterators, for deep inline chains. It is never run.
use std::collections::{BTreeMap, HashMap};

trait Checksum {
    fn checksum(&self) -> u64;
}

impl Checksum for [u8; 64] {
    #[inline(never)]
    fn checksum(&self) -> u64 {
        self.iter().fold(0, |sum, &byte| sum.rotate_left(5) ^ u64::from(byte))
    }
}

fn main() {
    let mut words: Vec<String> = std::env::args().flat_map(|word| word.parse()).collect();
    words.sort_by_key(|word| word.len());
    let ordered: BTreeMap<_, _> = words.iter().enumerate().map(|(i, word)| (word.to_uppercase(), i)).collect();
    let hashed: HashMap<_, _> = ordered.iter().map(|(word, &i)| (i, word.len())).collect();
    println!("{:?} {}", hashed, std::hint::black_box([words.len() as u8; 64]).checksum());
}
