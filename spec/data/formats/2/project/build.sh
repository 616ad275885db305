set -e
cc="lope cc clang-22 --target=x86_64-linux-gnu -Oz -flto -ffreestanding"
$cc -c main.c
$cc -c other.c
lope cc clang-22 --target=x86_64-linux-gnu -Oz -flto -fuse-ld=lld -nostdlib -static -Wl,-e,start main.o other.o -o image
