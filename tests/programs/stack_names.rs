// SPDX-License-Identifier: GPL-2.0-only
mod shop {
    #[inline(always)]
    fn reserve(size: usize) -> Vec<u8> {
        Vec::with_capacity(size) /* reserve */
    }

    #[inline(never)]
    pub fn fill(size: usize) -> usize {
        reserve(size).leak().as_ptr() as usize /* fill */
    }
}

fn main() {
    println!("{}", shop::fill(1000 + std::env::args().count())); /* main */
}
