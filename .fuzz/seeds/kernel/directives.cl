#pragma wavefall init a
#pragma wavefall step fft a ifft // note
#pragma wavefall param gain 1 0.5 2 log
#pragma wavefall param b 2e9 1e9 3e9
#pragma wavefall size 8 8 /* open
*/
#pragma wavefall extra 1
#pragma wavefall speed 9
kernel void a() { printf("/*"); }
