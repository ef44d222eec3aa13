;; Shortens a message without changing its CRC-32C. See crc-fold.ts for the method and the memory's layout.
(module
  (memory (export "memory") 2 2)

  ;; Each 16-byte word from byte 3344 on, for $length bytes, takes in the five words that are folded onto it.
  ;; They stand 65, 155, 170, 195 and 209 words before it. $length is a multiple of 16, and may be 0.
  (func (export "fold") (param $length i32)
    (local $at i32)
    (if (local.get $length)
      (then
        (loop $word
          (local.get $at)
          (v128.load offset=3344 (local.get $at))
          (v128.xor (v128.load offset=2304 (local.get $at)))
          (v128.xor (v128.load offset=864 (local.get $at)))
          (v128.xor (v128.load offset=624 (local.get $at)))
          (v128.xor (v128.load offset=224 (local.get $at)))
          (v128.xor (v128.load offset=0 (local.get $at)))
          (v128.store offset=3344)
          (local.set $at (i32.add (local.get $at) (i32.const 16)))
          (br_if $word (i32.lt_u (local.get $at) (local.get $length)))))))

  ;; XORs the $length bytes before address $at onto the $length bytes from $at on.
  (func (export "foldOnto") (param $at i32) (param $length i32)
    (local $end i32)
    (local.set $end (i32.add (local.get $at) (local.get $length)))
    (loop $word
      (local.get $at)
      (v128.load (local.get $at))
      (v128.xor (v128.load (i32.sub (local.get $at) (local.get $length))))
      (v128.store)
      (local.set $at (i32.add (local.get $at) (i32.const 16)))
      (br_if $word (i32.lt_u (local.get $at) (local.get $end))))))
