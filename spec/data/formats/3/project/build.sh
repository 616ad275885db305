set -e
cc="lope cc clang-22 --target=x86_64-linux-gnu -O2 -ffreestanding"
link="lope cc clang-22 --target=x86_64-linux-gnu -O2 -fuse-ld=lld -nostdlib -static -Wl,-e,start"
for unit in main other; do
  $cc -flto -c $unit.c -o $unit-lto.o
  $cc -c $unit.c -o $unit.o
done
$link -flto main-lto.o other-lto.o -o merged
$link main.o other.o -o units
