;; Finds line feeds 64 bytes at a time. See line-feeds.ts.
(module
  (memory (export "memory") 2 2)

  ;; Scans bytes 0 to $length, which 64 zeros must follow. Stores the place of each line feed, plus
  ;; $base, as an i32 from address $out on. Returns the address after the last, and may scribble there.
  (func (export "scan") (param $length i32) (param $base i32) (param $out i32) (result i32)
    (local $at i32)
    (local $found i64) ;; A bit for each of the 64 bytes.
    (local $end i32)
    (local $lf v128)
    (local.set $lf (i8x16.splat (i32.const 10)))
    (loop $stride
      (i8x16.bitmask (i8x16.eq (v128.load offset=0 (local.get $at)) (local.get $lf)))
      (i8x16.bitmask (i8x16.eq (v128.load offset=16 (local.get $at)) (local.get $lf)))
      (i32.shl (i32.const 16)) (i32.or) (i64.extend_i32_u)
      (i8x16.bitmask (i8x16.eq (v128.load offset=32 (local.get $at)) (local.get $lf)))
      (i8x16.bitmask (i8x16.eq (v128.load offset=48 (local.get $at)) (local.get $lf)))
      (i32.shl (i32.const 16)) (i32.or) (i64.extend_i32_u)
      (i64.shl (i64.const 32)) (i64.or)
      (local.set $found)

      (local.set $end
        (i32.add (local.get $out) (i32.shl (i32.wrap_i64 (i64.popcnt (local.get $found))) (i32.const 2))))
      ;; Stores one place even if there is none: a branch on that would be mispredicted for most lines.
      (loop $each
        (i32.store (local.get $out) (i32.add (local.get $base) (i32.wrap_i64 (i64.ctz (local.get $found)))))
        (local.set $out (i32.add (local.get $out) (i32.const 4)))
        (local.set $found (i64.and (local.get $found) (i64.sub (local.get $found) (i64.const 1))))
        (br_if $each (i64.ne (local.get $found) (i64.const 0))))
      (local.set $out (local.get $end))

      (local.set $base (i32.add (local.get $base) (i32.const 64)))
      (local.set $at (i32.add (local.get $at) (i32.const 64)))
      (br_if $stride (i32.lt_u (local.get $at) (local.get $length))))
    (local.get $out)))
