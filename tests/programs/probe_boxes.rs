// SPDX-License-Identifier: GPL-2.0-only

#[repr(align(256))]
struct Wide([u8; 512]);

fn keep<T>(pointer: *const T) {
    unsafe { std::ptr::read_volatile(&pointer) };
}

#[inline(never)]
fn site_boxes() {
    keep(Box::leak(Box::new(Wide([1; 512]))));
    keep(vec![0u8; 3000].leak().as_ptr());
    keep(vec![1u8; 40].as_ptr());
}

fn main() {
    site_boxes();
}
