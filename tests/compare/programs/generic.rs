//! Functions whose symbols change with the crate's hash and the mangling scheme.
#![no_std]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

struct Counter<T>(T);

impl<T: Copy> Counter<T> {
    #[inline(never)]
    fn read(&self) -> T {
        unsafe { core::ptr::read_volatile(&self.0) }
    }
}

#[inline(never)]
fn scramble(value: u64) -> u64 {
    value.wrapping_mul(31) ^ value >> 7
}

#[inline(never)]
fn twice<F: Fn(u64) -> u64>(function: F, value: u64) -> u64 {
    function(function(value))
}

#[no_mangle]
pub extern "C" fn entry(value: u64) -> u64 {
    twice(|value| scramble(value), Counter(value).read())
}
