// The logic behind two of the cost model's formulas. lut_counts.py synthesises it with Yosys.

// One lane of a binary convolution: XOR, population count, accumulate.
module binary_dot #(parameter SIMD = 64, parameter SUM = 14) (
    input clk, input clear, input [SIMD-1:0] x, input [SIMD-1:0] w, output reg [SUM-1:0] sum
);
    reg [$clog2(SIMD):0] ones;
    integer i;
    always @* begin
        ones = 0;
        for (i = 0; i < SIMD; i = i + 1) ones = ones + (x[i] ^ w[i]);
    end
    always @(posedge clk) sum <= (clear ? 0 : sum) + ones;
endmodule

// What every process has: a frame counter, a step counter and the stream handshakes.
module control #(parameter STEPS = 3136) (
    input clk, input start, input [31:0] frames, input valid, input ready, output reg busy, output move
);
    reg [31:0] frame;
    reg [$clog2(STEPS)-1:0] step;
    assign move = busy & valid & ready;
    always @(posedge clk) begin
        if (start) begin
            busy <= 1;
            frame <= 0;
            step <= 0;
        end else if (move) begin
            step <= step == STEPS - 1 ? 0 : step + 1;
            if (step == STEPS - 1) begin
                frame <= frame + 1;
                busy <= frame + 1 != frames;
            end
        end
    end
endmodule
